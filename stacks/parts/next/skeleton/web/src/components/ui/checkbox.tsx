import * as Primitive from "@radix-ui/react-checkbox";
import CheckIcon from "lucide-react/icons/check";
import { cn } from "@/lib/utils";

export function Checkbox({ className, ...props }: Primitive.CheckboxProps) {
  return (
    <Primitive.Root
      className={cn(
        "grid size-4 shrink-0 cursor-pointer place-items-center rounded-xs border border-muted-foreground/70 bg-card disabled:opacity-50 aria-checked:border-primary aria-checked:bg-primary",
        className,
      )}
      {...props}
    >
      <Primitive.Indicator>
        <CheckIcon className="size-3 stroke-3 text-primary-foreground" />
      </Primitive.Indicator>
    </Primitive.Root>
  );
}
