import * as Primitive from "@radix-ui/react-switch";
import { cn } from "@/lib/utils";

export function Switch({ className, ...props }: Primitive.SwitchProps) {
  return (
    <Primitive.Root
      className={cn(
        "inline-flex h-5 w-9 shrink-0 cursor-pointer items-center rounded-pill bg-muted-foreground/45 p-0.5 disabled:opacity-50 aria-checked:bg-primary",
        className,
      )}
      {...props}
    >
      <Primitive.Thumb className="size-4 rounded-pill bg-card shadow-sm transition-transform data-[state=checked]:translate-x-4" />
    </Primitive.Root>
  );
}
