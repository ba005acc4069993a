import { useMutation } from "@tanstack/react-query";
import CircleAlertIcon from "lucide-react/icons/circle-alert";
import LoaderCircleIcon from "lucide-react/icons/loader-circle";
import { type ComponentProps, createContext, use } from "react";
import { toast } from "sonner";
import { ApiError, messageOf, type Problem } from "@/api/error";
import { type FormValues, formValues } from "@/lib/form-values";
import { cn } from "@/lib/utils";
import { Button, type ButtonProps } from "./ui/button";

export const FormContext = createContext({ pending: false, problems: [] as Problem[] });

export interface FormProps extends Omit<ComponentProps<"form">, "onSubmit"> {
  /** Whatever it throws is shown: as an alert, and beside the fields that the API names. */
  onSubmit: (values: FormValues) => unknown;
  /** A toast for when it succeeds. */
  success?: string;
  /** Clears the fields when it succeeds. */
  reset?: boolean;
}

export function Form({ onSubmit, success, reset, className, children, ...props }: FormProps) {
  const { mutate, isPending, error } = useMutation({
    async mutationFn({ form, values }: { form: HTMLFormElement; values: FormValues }) {
      validate(form);
      await onSubmit(values);
      if (reset) form.reset();
      if (success) toast.success(success);
    },
  });
  const problems = error instanceof ApiError ? error.problems : [];
  return (
    <form
      noValidate
      className={cn("flex min-w-0 flex-col gap-4 [&.flex-row]:flex-wrap", className)}
      onSubmit={(event) => {
        event.preventDefault();
        // React would pass it on to a form that holds this one's dialog.
        event.stopPropagation();
        const form = event.currentTarget;
        if (!isPending) mutate({ form, values: formValues(new FormData(form)) });
      }}
      {...props}
    >
      {error && (
        <p
          role="alert"
          className="col-span-full flex w-full items-start gap-2 rounded-md bg-tag-red-soft px-3 py-2 text-destructive"
        >
          <CircleAlertIcon className="h-lh" />
          {messageOf(error)}
        </p>
      )}
      <FormContext value={{ pending: isPending, problems }}>{children}</FormContext>
    </form>
  );
}

/** Reports the browser's own checks (`required`, `min`…) as the API would, not in a bubble. */
function validate(form: HTMLFormElement) {
  const invalid = [...form.querySelectorAll<HTMLInputElement>("[name]:invalid")];
  if (invalid.length === 0) return;
  invalid[0].focus();
  const problems = invalid.map(({ name, validationMessage }) => ({
    field: name,
    message: validationMessage,
  }));
  throw new ApiError(400, "Check the highlighted fields.", problems);
}

export function SubmitButton({ children, ...props }: ButtonProps) {
  const { pending } = use(FormContext);
  return (
    // `disabled` would drop the keyboard's focus.
    <Button type="submit" aria-disabled={pending} {...props}>
      {pending && <LoaderCircleIcon className="animate-spin [&+svg]:hidden" />}
      {children}
    </Button>
  );
}
