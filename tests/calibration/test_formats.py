import json

import pytest

from mcp_lab import load_study, replay


def totals(found):
    return found["episodes"], found["tool_calls"], found["tool_errors"]


def ask(*ids, role="assistant", **extra):
    return {"role": role, "tool_calls": [{"id": i, "name": "t", "arguments": {"n": i}, **extra} for i in ids]}


def reply(key, content="fine", **extra):
    return {"role": "tool", "tool_call_id": key, "content": content, **extra}


def use(key):
    return {"type": "tool_use", "id": key, "name": "t", "input": {"n": key}}


ANTHROPIC = [
    {"role": "assistant", "content": [{"type": "text", "text": "Error"}, use("a"), use("b"), use("c")]},
    {
        "role": "user",
        "content": [
            {"type": "tool_result", "tool_use_id": "c", "content": "no", "is_error": True},
            {"type": "tool_result", "tool_use_id": "a", "content": [{"type": "text", "text": "Error: x"}]},
            {"type": "tool_result", "tool_use_id": "b"},
        ],
    },
]


def test_anthropic_blocks_in_a_list_a_wrapper_or_a_line_each(calibrate):
    found = calibrate(ANTHROPIC)
    assert totals(found) == (1, 3, 2) and found["formats"] == {"anthropic": 1}
    assert calibrate({"model": "m", "messages": ANTHROPIC}) == found
    assert calibrate("\n".join(map(json.dumps, ANTHROPIC))) == found
    mixed = [json.dumps({"sessionId": s, "message": message}) for message in ANTHROPIC for s in "xy"]
    assert totals(calibrate("\n".join(mixed))) == (2, 6, 4)


def test_older_and_newer_openai_shapes(calibrate):
    older = [
        {"role": "assistant", "function_call": {"name": "t", "arguments": "{broken"}},
        {"role": "function", "name": "t", "content": "Error"},
    ]
    newer = [
        {"type": "function_call", "id": "item", "call_id": "a", "name": "t", "arguments": "{}"},
        {"type": "function_call_output", "call_id": "a", "output": "Error"},
    ]
    assert totals(calibrate([older, {"input": newer}])) == (2, 2, 2)


@pytest.mark.parametrize(
    ("result", "pattern", "errors"),
    [
        (reply("a", " error: no"), None, 1),
        (reply("a", {"error": "no"}), None, 1),
        (reply("a", '{"error": null}'), None, 0),
        (reply("a", "Errors found: 0"), None, 0),
        (reply("a", "Error codes are listed", error=False), None, 0),
        (reply("a", error=True), None, 1),
        (reply("a", status="error"), None, 1),
        (reply("a", {"content": [], "isError": True}), None, 1),
        (reply("a", "it FAILED"), "FAILED", 1),
        (reply("a", "Error"), "FAILED", 0),
    ],
)
def test_a_flag_decides_and_else_the_pattern(calibrate, result, pattern, errors):
    assert totals(calibrate([ask("a"), result], pattern)) == (1, 1, errors)


def test_unanswered_calls_stray_results_and_other_callers_are_set_apart(calibrate):
    found = calibrate(
        [
            *(ask("a", "b"), reply("b", "Error"), reply("unknown", "Error")),
            *(ask("u", role="user"), reply("u", "Error")),
            *(ask("v", requestor="user"), reply("v", "Error")),
            *(ask("a"), {"role": "tool", "tool_messages": [reply("a")]}),
        ]
    )
    assert totals(found) == (1, 3, 1)
    assert [found[key] for key in ("calls_without_result", "results_without_call", "calls_by_others")] == [
        1,
        1,
        2,
    ]
    assert found["measures"]["tool_error_rate"]["value"] == 0.5


def test_arguments_are_the_same_as_a_string_or_an_object(calibrate):
    calls = [{"name": "t", "arguments": each} for each in ({"a": 1, "b": 2}, '{ "b":2, "a":1 }', {"a": 2})]
    found = calibrate([{"role": "assistant", "tool_calls": [call]} for call in calls])
    assert found["measures"]["repeated_calls"]["events"] == 1


def test_tau2_tasks_are_apart_by_domain_and_their_histories_are_not_episodes(calibrate, chat):
    def results(domain, reward):
        return {
            "info": {"environment_info": {"domain_name": domain}},
            "tasks": [{"initial_state": {"message_history": chat()}}],
            "simulations": [{"task_id": "1", "reward_info": {"reward": reward}, "messages": chat()}],
        }

    assert calibrate([results("air", 1), results("shop", 0)])["pass_k"] == {}
    found = calibrate([results("air", 1), results("air", 0)])
    assert found["episodes"] == 2 and [each["value"] for each in found["pass_k"].values()] == [0.5, 0]


def test_a_crashed_run_is_a_failure_and_a_bad_item_is_named(calibrate, chat):
    runs = [{"task_id": 0, "reward": 1.0, "traj": chat()}, {"task_id": "0", "reward": 0.0, "traj": []}]
    found = calibrate([*runs, {"note": 1}, [{"role": "assistant", "tool_calls": ["x"]}]])
    assert found["pass_k"]["1"]["value"] == 0.5 and found["pass_k"]["2"]["value"] == 0
    assert [warning.split(":")[0] for warning in found["warnings"]] == [
        ", line 1, item 3",
        ", line 1, item 4",
    ]


@pytest.mark.parametrize("topology", ["single", "supervisor", "reflexive"])
def test_replays_count_the_same_without_their_labels(calibrate, topology):
    study = load_study()
    replays = [replay(study, topology, study.all_tasks()[0].id, trial) for trial in range(12)]
    found = calibrate("\n".join(json.dumps(each, indent=2) for each in replays))
    assert found["tool_calls"] == sum(each["steps"] for each in replays)
    assert found["successes"] == sum(each["outcome"] == "success" for each in replays)
    for record in [*replays, *(event for each in replays for event in each["trace"])]:
        del record["faults"]
        record.pop("reading", None)
    assert calibrate(replays) == found
