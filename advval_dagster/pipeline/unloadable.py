"""Explain a split that cannot be loaded. Dagster loads it before the gate's own code runs."""

from collections.abc import Mapping

import dagster as dg

LOAD_ERROR = "DagsterExecutionLoadInputError"
FIX = "make it return its table or a file's path, or give the gate its table with load=."


def no_value(split: dg.AssetKey) -> str:
    return f"{split.to_user_string()} stores no value: {FIX}"


def not_loaded(split: dg.AssetKey, error_name: str | None) -> str:
    """An error's own message may hold a credential, so only its name is given."""
    return (
        f"no value of {split.to_user_string()} could be loaded ({error_name}). Materialize it. "
        f"If it stores no value, {FIX}"
    )


def load_problem(failure: dg.DagsterEvent, inputs: Mapping[str, dg.AssetKey]) -> str | None:
    """The cause and the fix, if the step failed while it loaded one of its `inputs`."""
    error = failure.step_failure_data.error
    for name, split in inputs.items():
        if error and error.cls_name == LOAD_ERROR and f'input "{name}"' in error.message:
            return f"Could not evaluate: {not_loaded(split, (error.cause or error).cls_name)}"
    return None


def explaining_hook(inputs: Mapping[str, dg.AssetKey]) -> dg.HookDefinition:
    """Logs `load_problem` below Dagster's stack trace."""

    @dg.failure_hook
    def explain_failure(context: dg.HookContext) -> None:
        failures = context.instance.get_records_for_run(
            context.run_id, of_type=dg.DagsterEventType.STEP_FAILURE
        )
        for record in failures.records:
            event = record.event_log_entry.get_dagster_event()
            if event.step_key == context.step_key and (problem := load_problem(event, inputs)):
                context.log.error(problem)

    return explain_failure
