"""Choose the cases that `lsi-audit export` writes: python -m scripts.choose_vectors

First the fewest that catch each fault below three times, by a greedy cover. Then, for faults that nobody has thought
of, the first cases of each family, which go through its kinds, and some wide ones past the rank.
"""

import json
from pathlib import Path

import msgspec

from lsi_audit.cases.families import FAMILIES
from lsi_audit.export import vector
from tests.zoo.consumer import fails
from tests.zoo.faulty import FAULTS

TIMES, LARGEST = 3, 300_000  # bytes of one case
FINDS = {
    "all_zero": "Factors that are never filled in.",
    "ascending": "Values in rising order.",
    "smallest": "The k smallest triplets kept in place of the largest.",
    "eigenvalues": "Eigenvalues of AᵀA returned as singular values.",
    "centred": "Means subtracted first, as in PCA.",
    "through_the_gram_matrix": "Small values lost by forming AᵀA.",
    "a_shortcut_for_tall_matrices": "A shortcut for tall matrices that loses accuracy.",
    "truncates_to_integers": "Weights cut to whole numbers.",
    "drops_signs": "Entries taken without their signs.",
    "absolute_cut_off": "A cut-off that does not scale with the matrix.",
    "skips_a_repeated_value": "A repeated singular value found only once.",
    "flips_only_u": "A column of U flipped without its row of Vᵀ.",
    "v_for_vt": "V returned for Vᵀ.",
    "loses_the_last_term_of_even_vocabularies": "A loop that stops one term short.",
    "moves_empty_documents_last": "Documents renumbered around an empty one.",
    "zero_vectors_past_the_rank": "Zero vectors returned past the rank.",
    "nan_past_the_rank": "A division by a singular value of zero.",
    "does_not_truncate": "More than k components returned.",
    "refuses_wide_matrices": "An exception when there are more documents than terms.",
    "exits_on_an_empty_document": "A crash on an empty document.",
    "float32_unclaimed": "Single precision where double is expected.",
    "drops_short_documents": "Short documents left without a vector.",
    "v_with_a_row_for_each_document": "A last factor with a row for each document.",
    "takes_rows_for_documents": "Rows taken for documents.",
    "prints_ten_digits": "Results rounded to ten digits.",
    "prints_six_decimals": "Results rounded to six decimals.",
    "drops_rare_terms": "Rare terms dropped before the fit.",
    "drops_weak_components": "Fewer than k components when some are weak.",
    "takes_v_for_u_if_large_and_symmetric": "A symmetric shortcut that forgets the signs of eigenvalues.",
    "wrong_on_one_sparse_matrix_in_200": "A rare failure on very sparse counts.",
    "drops_duplicates_of_long_documents": "Duplicate documents counted once.",
    "divides_by_the_largest_entry": "A division by zero on the zero matrix.",
    "takes_the_sign_of_a_zero_eigenvalue": "A vector multiplied by the sign of a zero eigenvalue.",
    "power_steps_without_qr": "Power steps that let one topic drown the others.",
    "drops_entries_far_below_the_largest": "Small entries dropped beside a large one.",
    "MixedScalings": "Queries and documents scaled by different powers of Σ.",
    "MixedScalingsInCosines": "Scores that use another scaling than the coordinates do.",
    "KeepsSixteenTerms": "A long query cut short.",
    "DropsSmallCoordinates": "Small coordinates set to zero.",
    "AbsoluteCosines": "Cosines without their signs.",
    "ClippedCosines": "Negative cosines given as zero.",
    "Distances": "Distances returned for similarities.",
    "DotProducts": "Scores not divided by each document's length.",
    "SquaresBeforeScaling": "A length that overflows or underflows in its squares.",
    "ScoresNoise": "Rounding noise returned as a score.",
    "AbsoluteThreshold": "A threshold for scores that does not scale with the query.",
    "CoarseThreshold": "A faint but real score withheld.",
}
FIRST = {
    "counts": (16, "Errors on ordinary counts of any shape."),
    "short": (18, "Eliminations that meet an exact zero."),
    "oblong": (4, "Shortcuts for very tall or wide matrices."),
    "weights": (6, "Errors on fractional weights."),
    "signed": (6, "Code that assumes entries of one sign."),
    "blocks": (8, "Rounding noise where the answer is exactly zero."),
    "structured": (6, "Slow or false convergence on structured matrices."),
    "ties": (21, "Equal or nearly equal values that are lost or mixed."),
    "deficient": (25, "Trouble with empty or duplicate documents, and past the rank."),
    "graded": (12, "Small values lost beside large ones."),
    "thresholds": (7, "Thresholds that take faint values or scores for zero."),
    "rescaled": (24, "Overflow, underflow and absolute thresholds."),
    "queries": (5, "Overflow or underflow on a tiny or huge query."),
    "zero": (2, "A division by zero on the zero matrix."),
    "symmetric": (6, "An eigensolver that stands in for the SVD."),
    "snippets": (30, "Deflation that goes wrong among many exact ties and zeros."),
    "articles": (6, "Errors on counts and weights that look like text."),
    "lowrank": (3, "A breakdown on a matrix of low rank."),
    "dominant": (1, "Weak topics drowned by a dominant one."),
    "uneven": (8, "Small entries lost beside large ones."),
    "special": (2, "Shortcuts for diagonal, triangular or symmetric matrices."),
}


def main():
    sizes, caught, wide = {}, {}, []
    for family in FIRST:
        for number in range(min(FAMILIES[family].standard, 600 if family == "snippets" else 60)):
            if (found := vector(family, number, "")) and (size := len(msgspec.json.encode(found))) < LARGEST:
                case, key = msgspec.to_builtins(found), (family, number)
                sizes[key], caught[key] = size, {name for name in FINDS if fails(FAULTS[name].subject, case)}
                past_the_rank = found.values[-1] <= found.tolerances["float64"].values
                wide += [key] * (past_the_rank and len(found.matrix) < len(found.matrix[0]))
    due, chosen = dict.fromkeys(FINDS, TIMES), {}
    while left := [key for key in caught if key not in chosen and any(due[name] > 0 for name in caught[key])]:
        key = max(left, key=lambda key: (sum(due[name] > 0 for name in caught[key]), -sizes[key]))
        names = [name for name in FINDS if name in caught[key] and due[name] > 0]
        chosen[key] = FINDS[min(names, key=lambda name: sum(name in some for some in caught.values()))]
        due |= {name: due[name] - 1 for name in names}
    print(len(chosen), "cases cover the faults; none catches", [name for name in FINDS if due[name] == TIMES])
    for family, (count, finds) in FIRST.items():
        chosen = dict.fromkeys([key for key in caught if key[0] == family][:count], finds) | chosen
    chosen = dict.fromkeys(wide[:: len(wide) // 20], "Lost vectors past the rank of a wide matrix.") | chosen
    lines = [json.dumps([*key, chosen[key]], ensure_ascii=False) for key in caught if key in chosen]
    (Path(__file__).parent.parent / "lsi_audit/export/chosen.json").write_text("[\n" + ",\n".join(lines) + "\n]\n")
    print(len(chosen), "cases in", sum(sizes[key] for key in chosen), "bytes")


if __name__ == "__main__":
    main()
