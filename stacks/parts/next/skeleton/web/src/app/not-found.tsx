"use client";

import Link from "next/link";
import { PageHeader } from "@/components/page-header";
import { Button } from "@/components/ui/button";
import { Title } from "@/shell/frame";
import { EntryShell } from "@/shell/shells";

export default function NotFound() {
  return (
    <EntryShell>
      <Title>Page not found</Title>
      <PageHeader
        title="Page not found"
        description="The link may be mistyped, or the page may have moved."
      />
      <Button asChild size="lg" data-error-page>
        <Link href="/">Back to the start</Link>
      </Button>
    </EntryShell>
  );
}
