import type { ComponentProps } from "react";
import { cn } from "@/lib/utils";
import { Modal } from "./dialog";

export {
  Dialog as Sheet,
  DialogClose as SheetClose,
  DialogDescription as SheetDescription,
  DialogFooter as SheetFooter,
  DialogHeader as SheetHeader,
  DialogTitle as SheetTitle,
  DialogTrigger as SheetTrigger,
} from "./dialog";

const sides = {
  left: "left-0 border-r [--from:-1.5rem]",
  right: "right-0 border-l [--from:1.5rem]",
};

export function SheetContent({
  className,
  side = "right",
  ...props
}: ComponentProps<typeof Modal> & { side?: keyof typeof sides }) {
  return (
    <Modal
      className={cn("inset-y-0 w-full max-w-md motion-safe:animate-slide", sides[side], className)}
      {...props}
    />
  );
}
