"use client";

import { SignUpForm } from "@/session/forms";
import { Frame } from "@/shell/frame";

export default function Route() {
  return (
    <Frame title="Create an account" audience="strangers">
      <SignUpForm />
    </Frame>
  );
}
