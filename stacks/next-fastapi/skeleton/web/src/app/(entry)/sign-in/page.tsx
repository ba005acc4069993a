"use client";

import { SignInForm } from "@/session/forms";
import { Frame } from "@/shell/frame";

export default function Route() {
  return (
    <Frame title="Sign in" audience="strangers">
      <SignInForm />
    </Frame>
  );
}
