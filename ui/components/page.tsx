import type { ComponentChildren, VNode } from "preact";
import { useEffect } from "preact/hooks";
import { hrefOf, hrefWith, useAddress } from "../app/address.ts";

export function useTitle(title: string): void {
  useEffect(() => {
    document.title = `${title} · Leveret`;
  }, [title]);
}

interface HeaderProps {
  readonly title: string;
  /** The list that this page belongs to. */
  readonly parent?: { readonly title: string; readonly path: string };
  readonly detail?: ComponentChildren;
  /** Actions. */
  readonly children?: ComponentChildren;
}

export function PageHeader({ title, parent, detail, children }: HeaderProps): VNode {
  useTitle(title);
  return (
    <header class="page-header">
      <div>
        {parent && (
          <a class="parent" href={hrefOf(parent.path)}>
            {parent.title}
          </a>
        )}
        <h1>{title}</h1>
        {detail && <div class="detail">{detail}</div>}
      </div>
      <div class="actions">{children}</div>
    </header>
  );
}

interface CardProps {
  readonly title: string;
  readonly actions?: ComponentChildren;
  readonly children: ComponentChildren;
}

export function Card({ title, actions, children }: CardProps): VNode {
  return (
    <section class="card" aria-label={title}>
      <header>
        <h2>{title}</h2>
        {actions && <div class="actions">{actions}</div>}
      </header>
      {children}
    </section>
  );
}

export type Tone = "good" | "warning" | "danger";

export function Badge({ tone, children }: { tone?: Tone; children: ComponentChildren }): VNode {
  return <span class={`badge ${tone ?? ""}`}>{children}</span>;
}

export function Flags({ flags }: { flags: readonly (string | false)[] }): VNode {
  return <span class="chips">{flags.map((flag) => flag && <Badge key={flag}>{flag}</Badge>)}</span>;
}

export interface Figure {
  readonly label: string;
  readonly value: string;
  readonly href?: string;
}

export function Figures({ figures, children }: { figures: readonly Figure[]; children?: ComponentChildren }): VNode {
  return (
    <div class="card">
      <dl class="figures">
        {figures.map(({ label, value, href }) => (
          <div key={label}>
            <dt>{label}</dt>
            <dd>{href ? <a href={href}>{value}</a> : value}</dd>
          </div>
        ))}
      </dl>
      {children}
    </div>
  );
}

/** Labels by value. The first is chosen unless the address says otherwise. */
export type Choices = Readonly<Record<string, string>>;

export function useChoice<Given extends Choices>(parameter: string, choices: Given): keyof Given & string {
  const value = useAddress().query[parameter] ?? "";
  return Object.hasOwn(choices, value) ? value : (Object.keys(choices)[0] as string);
}

interface SwitchProps {
  readonly look: "tabs" | "segments";
  readonly label: string;
  readonly parameter: string;
  readonly choices: Choices;
}

/** Links that set one parameter of the address. */
export function Switch({ look, label, parameter, choices }: SwitchProps): VNode {
  const address = useAddress();
  const chosen = useChoice(parameter, choices);
  return (
    <nav class={look} aria-label={label}>
      {Object.entries(choices).map(([value, text]) => (
        <a key={value} href={hrefWith(address, { [parameter]: value })} aria-current={value === chosen || undefined}>
          {text}
        </a>
      ))}
    </nav>
  );
}
