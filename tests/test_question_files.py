from citewell.app.question_file import read_questions


def test_a_lone_column_of_questions_keeps_its_commas_as_they_were_typed(write):
    questions = ["Why is it 1,200, and not 900?", "Who said no, and why?"]
    path = write({"q.csv": f'question\n{questions[0]}\n "{questions[1]}"\n'}) / "q.csv"
    assert [question.text for question in read_questions(path)] == questions
