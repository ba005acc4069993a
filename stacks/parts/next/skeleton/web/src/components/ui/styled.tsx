import type { ComponentProps, ElementType } from "react";
import { cn } from "@/lib/utils";

/** An element or component with classes of its own, which a caller's `className` overrides. */
export function styled<Base extends ElementType>(base: Base, classes: string) {
  const Element: ElementType = base;
  return function Styled(props: ComponentProps<Base>) {
    return <Element {...props} className={cn(classes, props.className)} />;
  };
}
