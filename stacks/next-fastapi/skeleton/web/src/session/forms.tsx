import MailCheckIcon from "lucide-react/icons/mail-check";
import Link from "next/link";
import { useState } from "react";
import { app } from "@/app.config";
import { Field, Form, IconTile, Input, PageHeader, SubmitButton } from "@/components";
import type { FormValues } from "@/lib/form-values";
import { OAuthButtons } from "./oauth-buttons";
import { withReturnPath } from "./return-path";
import { signIn, signUp } from "./source";

export function SignInForm() {
  return (
    <>
      <PageHeader title="Welcome back" description={app.summary} />
      <OAuthButtons />
      <Form onSubmit={(values) => signIn(values.text("email"), values.raw("password"))}>
        <Field label="Email" name="email">
          <Input
            type="email"
            autoComplete="email"
            placeholder="you@example.com"
            required
            autoFocus
            className="h-9"
          />
        </Field>
        <Field label="Password" name="password">
          <Input type="password" autoComplete="current-password" required className="h-9" />
        </Field>
        <SubmitButton size="lg">Sign in</SubmitButton>
      </Form>
      <p className="text-center text-muted-foreground">
        New here? <Link href={withReturnPath("/sign-up")}>Create an account</Link>
      </p>
    </>
  );
}

export function SignUpForm() {
  const [sentTo, setSentTo] = useState<string>();

  async function submit(values: FormValues) {
    const email = values.text("email");
    const { mustConfirmEmail } = await signUp(values.text("name"), email, values.raw("password"));
    if (mustConfirmEmail) setSentTo(email);
  }

  if (sentTo) {
    return (
      <>
        <IconTile icon={MailCheckIcon} className="size-10" />
        <PageHeader
          title="Check your email"
          description={`Open the link that we sent to ${sentTo}.`}
        />
      </>
    );
  }
  return (
    <>
      <PageHeader title="Create your account" description={app.summary} />
      <OAuthButtons />
      <Form onSubmit={submit}>
        <Field label="Name" name="name">
          <Input autoComplete="name" maxLength={100} required autoFocus className="h-9" />
        </Field>
        <Field label="Email" name="email">
          <Input
            type="email"
            autoComplete="email"
            placeholder="you@example.com"
            required
            className="h-9"
          />
        </Field>
        <Field label="Password" name="password" hint="At least 8 characters.">
          <Input
            type="password"
            autoComplete="new-password"
            minLength={8}
            required
            className="h-9"
          />
        </Field>
        <SubmitButton size="lg">Create account</SubmitButton>
      </Form>
      <p className="text-center text-muted-foreground">
        Have an account? <Link href={withReturnPath("/sign-in")}>Sign in</Link>
      </p>
    </>
  );
}
