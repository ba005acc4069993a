import * as Primitive from "@radix-ui/react-dialog";
import XIcon from "lucide-react/icons/x";
import { cn } from "@/lib/utils";
import { Button } from "./button";
import { styled } from "./styled";

export const Dialog = Primitive.Root;
export const DialogTrigger = Primitive.Trigger;
export const DialogClose = Primitive.Close;
export const DialogHeader = styled("div", "flex flex-col gap-1 pr-8");
export const DialogFooter = styled("div", "flex flex-wrap justify-end gap-2 pt-1");
export const DialogTitle = styled(Primitive.Title, "text-lg font-semibold tracking-tight");
export const DialogDescription = styled(Primitive.Description, "text-muted-foreground");

/** What dialogs and sheets share: a scrim, a surface and a way out. */
export function Modal({
  className,
  children,
  showCloseButton = true,
  ...props
}: Primitive.DialogContentProps & { showCloseButton?: boolean }) {
  return (
    <Primitive.Portal>
      <Primitive.Overlay className="fixed inset-0 z-50 bg-scrim" />
      <Primitive.Content
        className={cn(
          "fixed z-50 flex flex-col gap-4 overflow-y-auto bg-popover p-5 text-popover-foreground shadow-2xl outline-none",
          className,
        )}
        {...props}
      >
        {children}
        {showCloseButton && (
          <Primitive.Close asChild>
            <Button
              variant="ghost"
              size="icon-sm"
              aria-label="Close"
              className="absolute top-4 right-4"
            >
              <XIcon />
            </Button>
          </Primitive.Close>
        )}
      </Primitive.Content>
    </Primitive.Portal>
  );
}

export const DialogContent = styled(
  Modal,
  "inset-x-3 top-[12dvh] mx-auto max-h-[80dvh] max-w-md rounded-xl border motion-safe:animate-rise",
);
