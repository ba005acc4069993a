import { styled } from "./styled";

export const Avatar = styled(
  "span",
  "relative inline-flex size-6 shrink-0 overflow-hidden rounded-pill text-[0.625rem]",
);
export const AvatarFallback = styled(
  "span",
  "grid size-full place-items-center bg-muted leading-none font-semibold",
);
