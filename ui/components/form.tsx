import type { ComponentChildren, TargetedSubmitEvent, VNode } from "preact";
import { useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import { useSession } from "../app/session.ts";
import { FormValues } from "./form-values.ts";

interface FormProps {
  /** The words on the button. */
  readonly action: string;
  readonly isDestructive?: boolean;
  readonly children?: ComponentChildren;
  /** What it throws is shown in the form. */
  onSubmit(values: FormValues): Promise<unknown>;
  onCancel?(): void;
}

export function Form({ action, isDestructive, children, onSubmit, onCancel }: FormProps): VNode {
  const [isBusy, setBusy] = useState(false);
  const [problem, setProblem] = useState<string>();

  async function submit(event: TargetedSubmitEvent<HTMLFormElement>): Promise<void> {
    event.preventDefault();
    if (isBusy) return;
    setBusy(true);
    setProblem(undefined);
    try {
      await onSubmit(new FormValues(event.currentTarget));
    } catch (error) {
      setProblem((error as Error).message);
    }
    setBusy(false);
  }
  return (
    <form class="form" onSubmit={submit}>
      {children}
      <footer>
        {problem && (
          <p class="problem" role="alert">
            {problem}
          </p>
        )}
        <div class="actions">
          {onCancel && (
            <button type="button" onClick={onCancel}>
              Cancel
            </button>
          )}
          <button type="submit" class={isDestructive ? "destructive" : "primary"} aria-busy={isBusy}>
            {action}
          </button>
        </div>
      </footer>
    </form>
  );
}

interface ActionProps extends Pick<FormProps, "isDestructive" | "children"> {
  readonly label: string;
  readonly title: string;
  /** The words on the button in the dialog, if they differ from the label. */
  readonly action?: string;
  readonly look?: "primary" | "quiet";
  readonly disabled?: boolean;
  onOpen?(): void;
  /** Returns a sentence that says what was done. */
  onSubmit(values: FormValues): Promise<string>;
}

function Dialog({ onClose, ...props }: ActionProps & { onClose(): void }): VNode {
  const { notify } = useSession();
  const dialog = useRef<HTMLDialogElement>(null);
  const titleId = useId();
  const close = (): void => dialog.current?.close();
  useLayoutEffect(() => dialog.current?.showModal(), []);

  async function submit(values: FormValues): Promise<void> {
    notify(await props.onSubmit(values));
    close();
  }
  return (
    <dialog ref={dialog} aria-labelledby={titleId} onClose={onClose}>
      <h2 id={titleId}>{props.title}</h2>
      <Form action={props.action ?? props.label} isDestructive={props.isDestructive} onSubmit={submit} onCancel={close}>
        {props.children}
      </Form>
    </dialog>
  );
}

/** A button that asks first: it opens a dialog with fields to fill in, or with what will be lost. */
export function Action(props: ActionProps): VNode {
  const [isOpen, setOpen] = useState(false);
  function open(): void {
    props.onOpen?.();
    setOpen(true);
  }
  return (
    <>
      <button
        type="button"
        class={`${props.look ?? ""} ${props.isDestructive ? "risky" : ""}`}
        disabled={props.disabled}
        onClick={open}
      >
        {props.label}
      </button>
      {isOpen && <Dialog {...props} onClose={() => setOpen(false)} />}
    </>
  );
}
