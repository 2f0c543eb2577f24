from pagemill.gateway.child import cause_in


def test_the_cause_is_the_engines_error_and_not_the_one_that_points_at_it():
    log = (
        "INFO loading\n"
        "\x1b[0;36m(EngineCore pid=7)\x1b[0m ERROR [core.py:9] ValueError: No available memory for the cache blocks.\n"
        "(APIServer pid=6) RuntimeError: Engine core initialization failed. See root cause above.\n"
    )
    assert cause_in(log) == "ValueError: No available memory for the cache blocks."
    assert cause_in("usage: vllm\nvllm: error: unrecognized arguments: --x\n").endswith("arguments: --x")
    assert cause_in("") == "it wrote nothing"
