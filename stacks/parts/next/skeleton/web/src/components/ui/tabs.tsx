import * as Primitive from "@radix-ui/react-tabs";
import { styled } from "./styled";

export const Tabs = styled(Primitive.Root, "flex min-w-0 flex-col gap-4");
export const TabsList = styled(
  Primitive.List,
  "relative flex gap-5 overflow-x-auto shadow-[inset_0_-1px_var(--border)]",
);
export const TabsTrigger = styled(
  Primitive.Trigger,
  "flex h-9 shrink-0 cursor-pointer items-center gap-1.5 border-b-2 border-transparent font-medium text-muted-foreground -outline-offset-2 hover:text-foreground aria-selected:border-primary aria-selected:text-foreground",
);
export const TabsContent = styled(Primitive.Content, "min-w-0");
