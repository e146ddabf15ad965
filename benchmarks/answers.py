"""Whether `ask` answers or declines rightly on MTRAG-UN, what it cites, and how long it is."""

from statistics import mean, median

from benchmarks.beir import prepare
from citewell import Answer


def main() -> None:
    benchmark = prepare(__doc__)
    answers: dict[str, dict[str, Answer]] = {"ANSWERABLE": {}, "UNANSWERABLE": {}}
    for query in benchmark.queries:
        if query["answerability"] in answers:
            history = [
                {"role": "user" if turn["speaker"] == "user" else "assistant", "content": turn["text"]}
                for turn in query["history"]
            ]
            answers[query["answerability"]][query["_id"]] = benchmark.citewell.ask(query["text"], history=history)
    given = {key: answer for key, answer in answers["ANSWERABLE"].items() if answer.claims}
    answered = len(given) / len(answers["ANSWERABLE"])
    declined = mean(answer.status == "not_found" for answer in answers["UNANSWERABLE"].values())
    judged = mean(any(e.document_id in benchmark.judged[key] for e in a.evidence) for key, a in given.items())
    words = mean(sum(len(claim.text.split()) for claim in answer.claims) for answer in given.values())
    seconds = median(answer.usage.seconds for group in answers.values() for answer in group.values())
    print(f"answered {answered:.3f} of {len(answers['ANSWERABLE'])} answerable questions")
    print(f"declined {declined:.3f} of {len(answers['UNANSWERABLE'])} unanswerable questions")
    print(f"balanced accuracy {(answered + declined) / 2:.3f}")
    print(f"answers citing a judged passage {judged:.3f}; mean length {words:.0f} words; median {seconds:.1f} s")


if __name__ == "__main__":
    main()
