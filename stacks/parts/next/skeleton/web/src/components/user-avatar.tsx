import { colorOf, tints } from "./tag";
import { Avatar, AvatarFallback } from "./ui/avatar";

export function UserAvatar({ name, className }: { name: string; className?: string }) {
  const words = name.match(/[\p{L}\p{N}]+/gu) ?? [];
  const initials = words.slice(0, 2).map(([first]) => first.toUpperCase());
  return (
    <Avatar role="img" aria-label={name || "Unknown"} title={name} className={className}>
      {/* Drawn by CSS, so that initials stay out of copied and searched text. */}
      <AvatarFallback
        data-initials={initials.join("")}
        className={`${tints[colorOf(name)]} before:content-[attr(data-initials)]`}
      />
    </Avatar>
  );
}

export function AvatarStack({ names, max = 4 }: { names: string[]; max?: number }) {
  return (
    <span className="flex items-center -space-x-0.5 *:ring-1 *:ring-card">
      {names.slice(0, max).map((name, index) => (
        <UserAvatar key={index} name={name} />
      ))}
      {names.length > max && (
        <Avatar>
          <AvatarFallback>+{names.length - max}</AvatarFallback>
        </Avatar>
      )}
    </span>
  );
}
