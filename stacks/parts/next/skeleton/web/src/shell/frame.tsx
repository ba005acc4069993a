import { useRouter } from "next/navigation";
import { Fragment, type ReactNode, useEffect } from "react";
import { app } from "@/app.config";
import { LoadingState } from "@/components/states";
import { returnPath, withReturnPath } from "@/session/return-path";
import { useUser } from "@/session/user";

interface FrameProps {
  title: string;
  /** Strangers are sent to sign in, and back; users are sent on from a page for strangers. */
  audience?: "users" | "strangers";
  children: ReactNode;
}

/**
 * Titles a page, and holds it back until the browser knows who is signed in. This is for
 * convenience: it is the API that guards the data.
 */
export function Frame({ title, audience, children }: FrameProps) {
  const user = useUser();
  const router = useRouter();
  const mustSignIn = audience === "users" && user === null && app.signIn !== undefined;
  const mustMoveOn = audience === "strangers" && Boolean(user);

  useEffect(() => {
    if (mustSignIn && app.signIn)
      router.replace(withReturnPath(app.signIn, location.pathname + location.search));
    if (mustMoveOn) router.replace(returnPath());
  }, [mustSignIn, mustMoveOn, router]);

  return (
    <>
      <Title>{title}</Title>
      {user === undefined || mustSignIn || mustMoveOn ? (
        <LoadingState />
      ) : (
        <Fragment key={user?.id}>{children}</Fragment>
      )}
    </>
  );
}

export function Title({ children }: { children: string }) {
  return <title>{children === app.title ? children : `${children} · ${app.title}`}</title>;
}
