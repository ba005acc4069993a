import { useState } from "react";
import { Button, type ButtonProps } from "./ui/button";

/** Asks in place, not in a dialog: a click swaps it for "Confirm" and "Cancel". */
export function ConfirmButton({
  onConfirm,
  variant = "ghost",
  ...props
}: Omit<ButtonProps, "onClick"> & { onConfirm: () => void }) {
  const [step, setStep] = useState<"idle" | "asking" | "answered">("idle");
  if (step !== "asking") {
    return (
      <Button
        variant={variant}
        autoFocus={step === "answered"}
        {...props}
        onClick={() => setStep("asking")}
      />
    );
  }
  function confirm() {
    setStep("answered");
    onConfirm();
  }
  return (
    <span className="relative z-10 inline-flex shrink-0 gap-1">
      <Button variant="destructive" size="sm" onClick={confirm}>
        Confirm
      </Button>
      <Button variant="outline" size="sm" autoFocus onClick={() => setStep("answered")}>
        Cancel
      </Button>
    </span>
  );
}
