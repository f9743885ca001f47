from tests.soundness.mutants import try_mutants


def test_no_mutant_of_a_real_function_gets_a_wrong_answer(tmp_path):
    counts, faults = try_mutants(tmp_path, 1, 16)
    assert faults == []
    assert counts["differ"] > 0 and counts["alike, migrate from source"] > 0
