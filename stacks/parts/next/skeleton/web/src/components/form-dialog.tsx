import { type ReactElement, type ReactNode, useState } from "react";
import { useCommand } from "@/shell/commands";
import { Form, type FormProps, SubmitButton } from "./form";
import { Button } from "./ui/button";
import {
  Dialog,
  DialogClose,
  DialogContent,
  DialogDescription,
  DialogFooter,
  DialogHeader,
  DialogTitle,
  DialogTrigger,
} from "./ui/dialog";

interface FormDialogProps extends Pick<FormProps, "onSubmit" | "success"> {
  title: string;
  description?: string;
  /** The submit button's text. */
  submit: string;
  /** The button that opens it. Without one, control it with `open`. */
  trigger?: ReactElement;
  open?: boolean;
  onOpenChange?: (open: boolean) => void;
  /** A key that opens it. It also puts it in the command palette. */
  shortcut?: string;
  children: ReactNode;
}

/** A form in a dialog, which closes when it succeeds. */
export function FormDialog({
  title,
  description,
  submit,
  trigger,
  open,
  onOpenChange,
  shortcut,
  onSubmit,
  success,
  children,
}: FormDialogProps) {
  const [ownOpen, setOwnOpen] = useState(false);
  function setOpen(next: boolean) {
    setOwnOpen(next);
    onOpenChange?.(next);
  }
  useCommand({ label: title, shortcut, enabled: shortcut !== undefined, run: () => setOpen(true) });
  return (
    <Dialog open={open ?? ownOpen} onOpenChange={setOpen}>
      {trigger && <DialogTrigger asChild>{trigger}</DialogTrigger>}
      <DialogContent>
        <DialogHeader>
          <DialogTitle>{title}</DialogTitle>
          {description && <DialogDescription>{description}</DialogDescription>}
        </DialogHeader>
        <Form
          success={success}
          onSubmit={async (values) => {
            await onSubmit(values);
            setOpen(false);
          }}
        >
          {children}
          <DialogFooter>
            <DialogClose asChild>
              <Button variant="outline">Cancel</Button>
            </DialogClose>
            <SubmitButton>{submit}</SubmitButton>
          </DialogFooter>
        </Form>
      </DialogContent>
    </Dialog>
  );
}
