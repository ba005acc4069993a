import SearchIcon from "lucide-react/icons/search";
import { useRef } from "react";
import { useCommand } from "@/shell/commands";
import { Input } from "./ui/input";
import { Kbd } from "./ui/kbd";

interface SearchInputProps {
  label: string;
  value: string;
  onChange: (value: string) => void;
}

export function SearchInput({ label, value, onChange }: SearchInputProps) {
  const input = useRef<HTMLInputElement>(null);
  useCommand({ label, icon: SearchIcon, shortcut: "/", run: () => input.current?.focus() });
  return (
    <div className="relative flex w-full items-center sm:w-64">
      <SearchIcon className="pointer-events-none absolute left-2.5 size-3.5 text-muted-foreground" />
      <Input
        ref={input}
        type="search"
        aria-label={label}
        placeholder={label}
        className="pl-8"
        value={value}
        onChange={(event) => onChange(event.target.value)}
      />
      {!value && (
        <Kbd aria-hidden className="pointer-events-none absolute right-1.5 max-md:hidden">
          /
        </Kbd>
      )}
    </div>
  );
}
