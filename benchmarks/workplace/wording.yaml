# [this|that] is a random choice. In a conversation, two people take turns.
discussion:
  - "[Can we talk about|Any news on|Has anyone looked into|Where are we with] {problem}? [It is back|It showed up again overnight|People have noticed]."
  - "[I spent a while on it|I have been digging|I had a proper look]. [As far as I can tell|It comes down to this:|Turns out] {cause}."
  - "[Ouch|That would do it|Not what I expected]. [How bad is it|Do we know how far it goes|Is it a lot]?"
  - "[By my count|From the query I just ran,|Right now] {size}. [I checked it two ways|That may still move a little|I saved the query]."
  - "[OK, what now|So what do we do|And the way out]?"
  - "[I would|My vote is to|Simplest is to] {fix}. [It is a small change|I can have it ready soon|Shout if you disagree]."
minutes: >-
    {lead} [took the group through|gave an update on|reported on] {problem}, which {other} had [raised|asked about].
    [After some digging|Having gone through the logs|Having traced a few examples], {lead} [believes|is fairly sure|found] that
    {cause}. [At the last count|As things stand|On the latest run] {size}. {other} [asked whether it could wait|wanted to know
    who would tell the business|wondered about side effects]. {lead} [recommends that we|would like to|plans to] {fix}.
    [Nobody objected|Agreed|To be confirmed once it has been tried].

chat:
  - ["[Hi folks|Hello]. I am [at the dentist|on a train|in interviews] for the next [hour|couple of hours], so I will be slow to reply.", "[No problem|Noted]. I will keep an eye on the alerts and ping you only if {table} [falls over|goes red]."]
  - ["Could someone [review|look at] #{pr} when they have a minute? It has been open for [a while|days|ages].", "[After lunch|On it|Adding it to my pile]. I still owe comments on #{pr2}, so that one goes first.", "[Thanks|Much obliged], no rush."]
  - ["Does anyone know who owns {table}? The catalog says {c}, but that [looks stale|may be from before the reorg].", "It [moved to|belongs to] {team} now. I will update the entry and add a description for {column} while I am there."]
  - ["{team} would like a [CSV|spreadsheet|one-off export] of {table} split by {column}. Is there a report for that already?", "There is one in the shared folder, but it stops at last [quarter|month]. Extending it is [ten minutes|half an hour] of work.", "I will tell them {deadline} to be safe."]
  - ["My local build of {table} fails with a permissions error on the dev schema. Did something change?", "Your token has [probably|likely] expired. Log out, log in again and rerun it.", "[That was it|Yep, works now], [thanks|sorry for the noise]."]
  - ["Heads up: {tool} is being upgraded on {deadline}. Expect about {few} minutes without it.", "Will scheduled runs catch up by themselves or do we have to kick them?", "They [should catch up|queue and then run]. I will watch the first few."]
  - ["Anyone hungry? I am thinking [noodles|the falafel van|that new bakery|soup].", "[Count me in|I brought leftovers but will walk with you]. Give me {few} minutes to finish this query."]
  - ["Is {column} in {table} safe to group by? I see about {n} distinct values, [more|fewer] than I expected.", "It is fine, but [trim and lowercase it|filter out the test records] first. {c} wrote a macro for that.", "Found it, [thanks|very handy]."]
  - ["The freshness check on {table} warned at [six|seven|five] and cleared by itself.", "That threshold is [too tight|older than the schedule]. I will loosen it by {few} minutes so that it stops crying wolf."]
  - ["I have drafted the [onboarding guide|style guide|runbook] for {tool}. Comments welcome until {deadline}.", "Read it. The first half is [clear|great]; the second needs [a worked example|screenshots|a glossary].", "Fair. I will borrow the one {c} showed at the demo."]
  - ["Quick SQL question: how do I get the previous {column} for each row without a self join?", "Use lag over a window, ordered by the timestamp. Mind the ties, or the result changes from run to run.", "[Lovely|Perfect], that took it from {few} seconds to two."]
  - ["Who is presenting at the show and tell? I have {c} down, and one free slot.", "I could do [ten|five] minutes on what we learned from trying {tool}. Nothing polished.", "Unpolished is the point. You are on."]
  - ["I am about to rebuild {table} from scratch in staging. Roughly {n} rows, so it may hog the queue.", "Go ahead, I have nothing running. Could you post here when it [finishes|is through]?", "Done. It took {few} minutes."]
  - ["Someone from {team} asked why their report differs from ours by a [hair|fraction of a percent].", "They round each line and we round the total. I have [explained it|sent them the note] before; happy to do it again."]
  - ["Reminder that the [security training|team survey|travel form] closes on {deadline}.", "Did it yesterday. It takes about {few} minutes, whatever the email says."]
  - ["I would like to drop {column} from {table}. The query log shows nobody reading it.", "Check the {team} workbook first, it connects with a shared login. If that is clean, mark it deprecated for a sprint.", "[Good call|Will do]."]
  - ["CI is [crawling|very slow] today. #{pr} has been waiting for a runner for {few} minutes.", "{c} is running a big matrix build. It should free up [shortly|within the hour]."]
  - ["New starter in {team} next week. Which groups do they need for {tool}?", "The viewer group is enough to begin with. Their manager files the request and {c} approves it."]
  - ["Is there a reason {table} is a view and not a table? I was about to change it.", "Only history. It was tiny when {c} wrote it. Try it in a branch and compare the build times.", "Will report back [tomorrow|later]."]
  - ["The chart for {team} uses red and green for the two lines, and one of them cannot tell those apart.", "Switching to the [blue and orange|accessible] palette now. I will label the lines directly too."]
  - ["#{pr} is merged. I will watch the next scheduled run.", "[Nice|Great]. I will rebase #{pr2} on top and ask {c} for another look."]
  - ["Signing off early for [a school play|football|a vet appointment]. The notebook on {table} is in my folder if anyone needs it.", "Enjoy. I will pick up anything that comes in from {team}."]

meeting:
  - ["Roadmap", "{a} went over the plan for the quarter. The work for {team} is [on track|a week behind|ahead of plan], and the move to {tool} [has not started|is half done|waits on procurement]. {b} asked that we finish what is open before taking on more. We will look at the order again on {deadline}."]
  - ["Hiring", "There are {few} applications for the [analyst|engineer] opening. {a} has screened about half and [two|three] look strong. {b} and {c} will share the next round between them, and asked for feedback to be written down on the same day."]
  - ["Documentation", "About {few} percent of the columns in {table} still have no description. {a} suggested an hour together rather than another reminder. {b} will book it and invite someone from {team}, who know what {column} is meant to hold."]
  - ["Request from {team}", "{team} would like {table} broken down by {column}, [weekly|daily|monthly]. {a} thinks the existing model covers most of it. {b} will sit with them to learn what decision it feeds before anything is built."]
  - ["Trial of {tool}", "{a} has used {tool} for [two|three] weeks. Setting it up was [easy|fiddly], and the [alerts are noisy|search is good|permissions are coarse]. {b} would like to see it on a real workload before we commit. A short write-up is due on {deadline}."]
  - ["Review queue", "Pull requests wait about {few} hours for a first comment. #{pr} and #{pr2} were the slowest. {a} proposed smaller changes and a named reviewer each day; {b} prefers to try it for a fortnight before making it a rule."]
  - ["Test coverage", "{a} added [uniqueness|range|relationship] tests to {table}. They run in {few} seconds and have been quiet so far. {b} noted that warnings are ignored by everyone, so each test should either fail the build or be removed."]
  - ["Training", "The SQL course for {team} had {few} people sign up. {a} said joins took a whole session and window functions had to be dropped. {b} offered to run office hours for those who want to go further."]
  - ["Clean-up", "{a} listed {few} reports that nobody has opened this year. Their owners will be told, and whatever is unclaimed by {deadline} gets hidden. {b} asked to keep the ones {team} uses at year end."]
  - ["Naming", "A long discussion of whether {column} should be renamed in {table}. {a} finds it misleading; {b} counted {few} places that would have to change. Left as it is for now, with a clearer description."]
  - ["Budget", "Spending on {tool} is [a little under|close to|slightly over] plan. {a} expects it to level off once the unused seats are handed back. {b} will ask {team} whether they still need theirs and report by {deadline}."]
  - ["Feedback", "{a} spoke to [four|five|six] people in {team}. They trust the figures but cannot find them, and mostly ask a colleague. {b} will try a single landing page with the ten most used reports."]
  - ["Leave", "{a} is away for [a week|ten days] from {deadline}. {b} will cover requests from {team}, and {c} takes over the work on {table}. Handover notes go in the usual folder."]
  - ["Demo", "{a} showed a prototype built on {table}, with about {n} rows behind it. People liked being able to filter by {column}. {b} warned that it should be labelled as a draft before a link escapes to {team}."]
  - ["Development set-up", "A fresh laptop takes {few} minutes to reach a first build. {a} has a script that does most of it. {b} will try it on a clean machine and note where it asks for something that only old hands know."]
  - ["Last time's actions", "{a} has finished the diagram of {table} and its inputs. The item on {tool} carries over, as {b} was pulled into planning. {c} closed the request from {team}, who no longer need it."]
  - ["Offsite", "The choice is between [the boathouse|the library annex] and staying in the office with better food. {a} will send a poll. {b} asked for at least half the day to be left without slides."]
  - ["Style guide", "{a} wants the linter to enforce [trailing commas|lower-case keywords|explicit aliases]. It would touch about {few} files. {b} agreed, provided the reformatting goes in by itself and after #{pr} has landed."]

review:
  - ["Nit: could this CTE have a more telling name than [tmp|base2|final_final]? I had to read it twice.", "Renamed, and I split the long one below it while I was there."]
  - ["Does {column} need a description in the YAML? The docs check is [warning|complaining] about it.", "Added. I took the wording from the glossary so that the two agree."]
  - ["This will conflict with #{pr}, which touches the same file.", "I spoke to {c}. Theirs goes in first and I will rebase afterwards."]
  - ["Please list the columns instead of select star here, or a new upstream field will flow straight through.", "[Done|Good point, done]. There were only {few} of them."]
  - ["How long does the build take with this? I would rather not lengthen the morning run.", "About {few} seconds in dev, [much the same as|a touch less than] on main."]
  - ["Is the cast on {column} needed? It looks like the right type already.", "It is in production but not in the CI fixtures. I left a comment saying so."]
  - ["Could you add a unit test with an empty input? That has bitten us before in {table}.", "Added one for empty input and one for a single row. Both pass."]
  - ["Have {team} been told? They read this model directly.", "I messaged them this morning. They are fine with any time after {deadline}."]
  - ["The formatter seems to have rewritten lines you did not touch, which makes this hard to read.", "Sorry, my editor had an old config. I moved that into a commit of its own."]
  - ["We have a macro for this expression; {c} added it in #{pr2}.", "I did not know. Swapped it in, and the compiled SQL is the same."]
  - ["What is the way back if this misbehaves after the merge?", "Revert and rerun the model. Nothing is dropped, so it takes about {few} minutes."]
  - ["The schema name is hard-coded on this line, so it will read production from a dev run.", "[Well spotted|Oops]. It goes through ref now."]
  - ["Not for this change, but {table} has the same pattern and could do with the same tidy-up.", "Agreed. I opened a ticket rather than grow this one."]
  - ["CI failed on the [lint|docs|seed] step. Is that you or a flake?", "A flake: the runner lost its connection to {tool}. It is green on the second try."]
  - ["I would group by name rather than by position; it survives someone reordering the select.", "Changed throughout the file."]
  - ["Can you paste a comparison of dev against production for the columns that should not move?", "Compared {n} rows on {column}: identical. The query is in the thread for next time."]
  - ["Is this left join meant to be inner? The where clause below throws the unmatched rows away anyway.", "It is. I made it explicit so the next reader need not work that out."]
  - ["There is a commented-out block at the bottom. Keep or delete?", "Delete. It was scaffolding from when I was comparing with {table}."]

# {scope} is a place, a date, both or nothing.
questions:
  cause:
    person:
      - What did {person} think was behind {problem}{scope}?
      - How did {person} explain {problem}{scope}?
      - What reason did {person} give for {problem}{scope}?
    anyone:
      - What explanation was given for {problem}{scope}?
      - What got the blame for {problem}{scope}?
    number:
      - What was the root cause in {number}?
      - Why was {number} needed?
      - What does {number} give as the reason for {problem}?
  size:
    person:
      - What figure did {person} put on {problem}{scope}?
      - What did {person} say about the scale of {problem}{scope}?
    anyone:
      - What was said about the extent of {problem}{scope}?
      - What number was quoted for {problem}{scope}?
    number:
      - How widespread was the problem that {number} deals with?
      - What does {number} say about the scale of {problem}?
  fix:
    person:
      - How did {person} want to deal with {problem}{scope}?
      - What did {person} suggest doing about {problem}{scope}?
    anyone:
      - What solution was proposed for {problem}{scope}?
      - Which remedy came up for {problem}{scope}?
    number:
      - What approach did the author of {number} settle on?
      - How does {number} tackle {problem}?
