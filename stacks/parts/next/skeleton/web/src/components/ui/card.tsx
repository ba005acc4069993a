import { styled } from "./styled";

export const Card = styled(
  "div",
  "relative flex min-w-0 flex-col gap-3 rounded-lg border bg-card py-4 text-card-foreground shadow-xs has-[.stretched:hover]:border-ring/50 has-[.stretched:hover]:shadow-md",
);
export const CardHeader = styled(
  "div",
  "grid auto-cols-auto grid-cols-1 items-center gap-y-0.5 px-4 *:col-start-1",
);
export const CardTitle = styled("h2", "text-base font-semibold tracking-tight");
export const CardDescription = styled("p", "text-muted-foreground");
export const CardAction = styled("div", "col-start-2! row-start-1 ml-2 flex items-center gap-1");
export const CardContent = styled("div", "px-4");
export const CardFooter = styled("div", "mt-auto flex flex-wrap items-center gap-2 px-4");
