"use client";

import type { ErrorInfo } from "next/error";
import { ErrorState } from "@/components/states";
import { Title } from "@/shell/frame";

/** A page that crashes leaves the shell standing. */
export default function PageError({ error, retry }: ErrorInfo) {
  return (
    <>
      <Title>Something went wrong</Title>
      <ErrorState error={error} retry={retry} />
    </>
  );
}
