import { styled } from "./styled";

export const Skeleton = styled("div", "rounded-md bg-secondary motion-safe:animate-pulse");
