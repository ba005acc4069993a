"use client";

import type { ErrorInfo } from "next/error";
import PageError from "./(main)/error";

export default function ShellError(props: ErrorInfo) {
  return (
    <main className="mx-auto max-w-md px-4 pt-[20dvh]">
      <PageError {...props} />
    </main>
  );
}
