import { useQuery } from "@tanstack/react-query";
import { useSearchParams } from "next/navigation";
import { useAction } from "@/api";
import { Button } from "@/components";
import { oauthProviders, signInWith } from "./source";

/** Where the provider's id, capitalised, is not its name. */
const names: Record<string, string | undefined> = {
  azure: "Microsoft",
  github: "GitHub",
  gitlab: "GitLab",
  linkedin_oidc: "LinkedIn",
  slack_oidc: "Slack",
};

export function OAuthButtons() {
  const { data: providers = [] } = useQuery({
    queryKey: ["oauth-providers"],
    queryFn: oauthProviders,
  });
  const start = useAction(signInWith);
  // Anyone can put text in an address, so the provider's own words are not shown.
  const wasRefused = useSearchParams().has("error");
  return (
    <div className="flex flex-col gap-2 empty:hidden">
      {wasRefused && (
        <p role="alert" className="text-destructive">
          Signing in did not finish. Try again.
        </p>
      )}
      {providers.map((provider) => (
        <Button key={provider} variant="outline" size="lg" onClick={() => start.run(provider)}>
          Continue with {names[provider] ?? provider[0].toUpperCase() + provider.slice(1)}
        </Button>
      ))}
      {providers.length > 0 && (
        <div className="mt-3 flex items-center gap-3 text-xs text-muted-foreground before:flex-1 before:border-t after:flex-1 after:border-t">
          or
        </div>
      )}
    </div>
  );
}
