import * as Primitive from "@radix-ui/react-dropdown-menu";
import { cn } from "@/lib/utils";
import { styled } from "./styled";

export const DropdownMenuTrigger = Primitive.Trigger;
export const DropdownMenuGroup = Primitive.Group;
export const DropdownMenuLabel = styled(
  Primitive.Label,
  "px-2 py-1.5 text-xs text-muted-foreground",
);
export const DropdownMenuSeparator = styled(Primitive.Separator, "-mx-1 my-1 h-px bg-border");

/** Not modal, so that the page stays readable to assistive technology while it is open. */
export function DropdownMenu(props: Primitive.DropdownMenuProps) {
  return <Primitive.Root modal={false} {...props} />;
}

export function DropdownMenuContent({ className, ...props }: Primitive.DropdownMenuContentProps) {
  return (
    <Primitive.Portal>
      <Primitive.Content
        sideOffset={4}
        collisionPadding={8}
        className={cn(
          "z-50 max-h-(--radix-popper-available-height) max-w-72 min-w-44 overflow-y-auto rounded-lg border bg-popover p-1 shadow-lg outline-none motion-safe:animate-rise",
          className,
        )}
        {...props}
      />
    </Primitive.Portal>
  );
}

export function DropdownMenuItem({
  className,
  variant,
  ...props
}: Primitive.DropdownMenuItemProps & { variant?: "default" | "destructive" }) {
  return (
    <Primitive.Item
      className={cn(
        "flex min-h-8 cursor-pointer items-center gap-2 rounded-md px-2 outline-none select-none data-disabled:opacity-50 data-highlighted:bg-accent",
        variant === "destructive" ? "text-destructive" : "[&_svg]:text-muted-foreground",
        className,
      )}
      {...props}
    />
  );
}
