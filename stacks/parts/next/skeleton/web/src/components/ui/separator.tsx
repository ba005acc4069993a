import { styled } from "./styled";

export const Separator = styled("hr", "w-full");
