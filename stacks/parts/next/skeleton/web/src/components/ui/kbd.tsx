import { styled } from "./styled";

export const Kbd = styled(
  "kbd",
  "inline-flex h-5 min-w-5 items-center justify-center rounded-xs border bg-muted px-1 font-sans text-[0.6875rem] font-medium text-muted-foreground",
);
