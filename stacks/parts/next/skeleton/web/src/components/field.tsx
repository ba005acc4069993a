import { type ComponentProps, cloneElement, type ReactElement, use, useId } from "react";
import { cn } from "@/lib/utils";
import { FormContext } from "./form";
import { Checkbox } from "./ui/checkbox";
import { Label } from "./ui/label";
import { Switch } from "./ui/switch";

interface FieldProps {
  label: string;
  /** The control's name in its form. Use the API's, so that its errors land here. */
  name?: string;
  hint?: string;
  hideLabel?: boolean;
  className?: string;
  /** One control. */
  children: ReactElement<ComponentProps<"input">>;
}

export function Field({ label, name, hint, hideLabel, className, children: control }: FieldProps) {
  const id = useId();
  const { pending, problems } = use(FormContext);
  const controlName = name ?? control.props.name;
  const problem = problems.find(({ field }) =>
    field.split(".").some((part) => part === controlName),
  );
  const note = problem?.message ?? hint;
  const isToggle = control.type === Checkbox || control.type === Switch;
  return (
    <div
      className={cn(
        "flex min-w-0 gap-x-2 gap-y-1.5",
        isToggle ? "flex-wrap items-center" : "flex-col",
        className,
      )}
    >
      <Label htmlFor={id} className={cn(hideLabel && "sr-only", isToggle && "order-1")}>
        {label}
      </Label>
      {cloneElement(control, {
        id,
        name: controlName,
        "aria-invalid": problem ? true : undefined,
        "aria-describedby": note ? `${id}-note` : undefined,
        // What is typed during a submission would be lost when the form is cleared.
        readOnly: pending || control.props.readOnly,
      })}
      {note && (
        <p
          id={`${id}-note`}
          className={cn(
            "order-2 w-full text-xs",
            problem ? "text-destructive" : "text-muted-foreground",
          )}
        >
          {note}
        </p>
      )}
    </div>
  );
}
