"""The game in words: reading replies, prompts, and retries."""

import re

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from gymnasium.utils.env_checker import check_env
from hypothesis import given, settings
from hypothesis import strategies as st

from battleship_env import IllegalActionError, Rules, UserError
from battleship_env.text.reading import BAD_KINDS, BadReplyError, read_answer
from battleship_env.wrappers import MaskedDict, TextGame
from tests.env.replies import AWKWARD, ORDINARY
from tests.helpers import CLASSIC, DUEL, HUNT, ROWS_FLEET, any_rules, make_env, random_action, seeds

SONAR = Rules(sonar=True)
REPLIES = {
    "fire B7": [
        *("B7", "b7\n", "[B7]", "[ b 7 ]", "**B7**", "`B7`", "'B7'", "B-7", "7B", "(B, 7)", "B07", "\uff22\uff17"),
        *("I fire at b7.", "[Fire B7]", "fire('B7')", 'fire(cell="B7")', "Row 7, column B", "我选择[B7]。"),
        *("<answer>B7</answer>", "$\\boxed{\\text{B7}}$", '{"row": 7, "column": "B"}', "[B7] [B7]", "Answer: B7"),
        '```json\n{"reasoning": "I could try C6 or A6, as B6 was a hit", "move": "B7"}\n```',
        '{"move": "B7", "reasoning": "It is next to the hit at B6."}',
        '<tool_call>\n{"name": "fire", "arguments": {"cell": "B7"}}\n</tool_call>',
        '{"name": "fire", "arguments": "{\\"cell\\": \\"B7\\"}"}',
        '[{"type": "function", "function": {"name": "fire", "arguments": {"cell": "B7"}}}]',
        "<think>Maybe [A1]? No, [C3].</think>\nB7",
        "<Think>A1 is a corner.</Think><Answer>B7</Answer>",
        "[THINK]I'll fire at A1. No, the centre.[/THINK]B7",
        "<|channel|>analysis<|message|>[A1]<|end|><|start|>assistant<|channel|>final<|message|>B7<|return|>",
        "The hits at B5 and B6 suggest a vertical ship. Candidates are B4 and B7. B4 was a miss.\n\nB7",
        "Let me think.\n1. A1 - miss\n2. B6 - hit\n3. B7 - unknown\n\nMy move: **B7**",
        "The cell that fits the most ships is:\n\n**B7**",
        "The middle is likeliest, so I fire at b7.",
        "As B6 was not a miss, the best cell is [B7].",
        "My first idea was [A1]. Final answer: [B7]",
        "I won't fire at A1. I fire at B7.",
        "I must give one move in brackets, such as [B2]. I choose B7.",
        "I won't ping, I'll fire at B7",
        "A1 is far from it. " * 10_000 + "Answer: B7",
    ],
    "sonar E5": ["ping E5", "[ping E5]", "I ping [E5]", "Sonar at e5.", '{"action": "ping", "target": "E5"}'],
    "ambiguous": [
        *("B7 or C7", "[B7] or [C7]", "B7, C7", "I fire at B7 and C7", "A1\nA2"),
        *("I choose E5, as it is central. I will try E6.", "Je tire en [E5]. Sinon, [E6]."),
        *("<answer>A1</answer> <answer>A2</answer>", "I choose E5. I choose E6.", "Move: E5\nNext move: E6"),
    ],
    "unreadable": [
        *("", "pass", "42", "(1, 6)", "[]", "I am a 5 star admiral", "Do not fire at B7", "Do not fire at [B7]"),
        *("<think>B7 looks", "[THINK]I fire at B7.", "<reasoning>[B7]", "<|channel|>analysis<|message|>[B7]"),
        *("A1 is a bad idea.", "The ship I sank is a 2.", "Cells to avoid:\nA1", "B7?", "[E5 ping]"),
        *("1. A1\n2. B2", "I choose E5. Next I will try E6.", "<answer>E5</answer>\nNo, I fire at E6."),
        "I choose E5.\nAlternatives:\nF6",
        "My move is [C5]. If that misses, I'll go for [E7] next turn.",
        "My move is [C5]. If that misses, I'll go for [E7].",
        '{\n"move": "E5",\n"alternatives": [\n"F6"\n]\n}',
        "Based on my ping, [E5] is the best shot.",
        "I will use the sonar on [E5]",
        *("A bad move is A1.", "My last shot: E5", "E5 is better than [E6]", "I already fired at [E5]"),
        "Action: ping\nTarget: E5",
    ],
    "illegal": ["K11", "A0", "[Z99]", "move A1 to B1", "A1-A5"],
}


def meaning(rules, reply, observation=None):
    observation = np.zeros(rules.observation_shape) if observation is None else observation
    try:
        return rules.action_name(read_answer(rules, reply, observation))
    except BadReplyError as error:
        return error.kind


@pytest.mark.parametrize("meant", REPLIES)
def test_replies_are_read_as_models_write_them(meant):
    assert {reply[-99:]: read for reply in REPLIES[meant] if (read := meaning(SONAR, reply)) != meant} == {}


def test_ordinary_replies_are_played_and_awkward_ones_never_as_another_move():
    for replies, refusals in (ORDINARY, ()), (AWKWARD, BAD_KINDS):
        pairs = [(meant, reply) for meant, some in replies.items() for reply in some]
        assert [reply for meant, reply in pairs if meaning(SONAR, reply) not in (meant, *refusals)] == []


@pytest.mark.parametrize("reply", ["3,-4", "[3, -4]", "x=3, y=\u22124", "(0, 0) was 5.0 away, so I guess (3, -4)."])
def test_points_are_read(reply):
    rules = Rules(game="rangefinder", low=(-5, -5), high=(5, 5))
    assert meaning(rules, reply) == rules.action_name(rules.parse_action("3,-4"))


def test_placings_and_repositions_are_read():
    classic, duel = gym.make(CLASSIC), gym.make(DUEL)
    placing = classic.unwrapped.rules, classic.reset(seed=0)[0]
    moving = duel.unwrapped.rules, duel.reset(seed=0, options={"own_fleet": ROWS_FLEET})[0]
    for (rules, observation), reply, meant in [
        (placing, "[B2 down]", "place_v B2"),
        (placing, "I place it horizontally at B2.", "place_h B2"),
        (placing, "vertically at B2", "place_v B2"),
        (placing, "B6-B2", "place_v B2"),
        (placing, (1, 1, "v"), "place_v B2"),
        (placing, "B2", "ambiguous"),
        (placing, "B2 to B4", "illegal"),
        (moving, "[move B3 to J1 down]", "move_1_v J1"),
        (moving, "I move my ship at A9 to H9.", "move_4_h H9"),
        (moving, "[move B3 to C2 right]", "move_1_h C2"),
        (moving, "My move: B7", "fire B7"),
        (moving, "move J10 to A2", "illegal"),
    ]:
        assert meaning(rules, reply, observation) == meant, reply


@given(
    st.lists(st.sampled_from([*"[]bB7,.- \n²٣", "ping ", "move ", " to ", "K11", "move_9_h ", "<think>"])),
    st.text([*map(chr, range(128)), *"éİß中\ud800\U0001f6a2"]),
)
def test_any_text_is_an_action_or_a_bad_reply(words, text):
    read = meaning(SONAR, "".join(words) + text)
    assert read in BAD_KINDS or SONAR.parse_action(read) >= 0


@settings(max_examples=25)
@given(any_rules, seeds)
def test_a_game_by_text_is_the_same_game_and_bad_replies_leave_it_alone(rules, seed):
    plain, text, rng = make_env(rules), TextGame(make_env(rules), retries=1), np.random.default_rng(seed)
    (_, info), (prompt, _), ended = plain.reset(seed=seed), text.reset(seed=seed), False
    while not ended:
        assert prompt in text.observation_space
        masked = np.flatnonzero(info["action_mask"] == 0)
        if 1 in rules.ships and rules.traits.places:  # such a ship is placed on its cell, whichever way is named
            masked = masked[masked < rules.action_count - rules.cells]
        if masked.size and rng.random() < 0.3:
            prompt, *outcome, told = text.step(f"[{rules.action_name(rng.choice(masked))}]")
            assert (outcome, told["reply"]) == ([plain.unwrapped.miss_reward, False, False], "illegal")
            assert told["reason"] in prompt in text.observation_space
        action = random_action(rng, rules, info["action_mask"])
        _, *expected, info = plain.step(action)
        prompt, *outcome, told = text.step(f"I have thought about it. [{rules.action_name(action)}]")
        assert (outcome, told["reply"]) == (expected, "played")
        np.testing.assert_equal({name: told[name] for name in info}, info)
        ended = any(outcome[1:])
    assert "The game is over" in prompt
    assert told["replies"]["random_moves"] == 0


def test_a_prompt_shows_what_was_found_and_nothing_of_the_fleet():
    prompts = []
    for last_ship in (8, 0, "h"), (8, 5, "v"):
        env = TextGame(gym.make(HUNT))
        env.reset(options={"fleet": [*ROWS_FLEET[:4], last_ship]})
        prompts.append([env.step(reply)[0] for reply in ("J1", "A7", "B7", "C7", "A1")])
    assert prompts[0] == prompts[1]
    assert "Your last shot at C7: hit, sinking a ship of length 3." in prompts[0][3]
    assert re.search(r"(?m)^ 1 X( \.){8} o$", prompts[0][4])
    assert "Afloat: 5, 4, 3, 2\nHits: A1 A7 B7 C7\nMisses: J1" in prompts[0][4]
    assert len(prompts[0][4]) < 900


def test_a_bad_reply_is_told_why_and_after_its_retries_a_random_shot_is_fired():
    env = TextGame(gym.make(HUNT))
    env.reset(seed=0)
    env.step("B7")
    steps = [env.step(reply) for reply in ("b7", "A1 or A2", None)]
    assert [(reward, info["reply"], info["random_move"]) for _, reward, *_, info in steps] == [
        (-1, "illegal", False),
        (-1, "ambiguous", False),
        (-1, "unreadable", True),
    ]
    assert "you have already tried B7. Tries left: 2." in steps[0][0]
    assert "several moves (A1; A2). Tries left: 1." in steps[1][0]
    assert "at random" in steps[2][0]
    assert [step[4]["action_mask"].sum() for step in steps] == [99, 99, 98]
    assert "Tries left: 2." in env.step("")[0]


def test_a_model_that_says_nothing_useful_finishes_and_is_counted():
    env = TextGame(gym.make(HUNT), retries=0)
    prompt, info = env.reset(seed=0)
    while "turns" not in info:
        prompt, *_, info = env.step(prompt)  # an echo, whose examples must not pass for answers
    turns = info["turns"]
    assert turns <= 100
    assert info["replies"] == {
        "replies": turns,
        "unreadable": turns,
        "ambiguous": 0,
        "illegal": 0,
        "random_moves": turns,
    }
    with pytest.raises(ResetNeeded):
        env.step("A1")


def test_under_raise_the_last_bad_reply_raises_and_the_game_can_go_on():
    env = TextGame(gym.make(HUNT, illegal="raise"), retries=1)
    env.reset(seed=0)
    env.step("pass")
    with pytest.raises(IllegalActionError, match="'pass' is unreadable"):
        env.step("pass")
    assert env.step("A1")[4]["reply"] == "played"


@pytest.mark.filterwarnings("ignore:.*different from the unwrapped")
def test_it_is_a_gymnasium_env_that_can_be_made_again_and_batched():
    env = TextGame(gym.make(HUNT), retries=5)
    check_env(env, skip_render_check=True)
    envs = gym.vector.SyncVectorEnv([lambda: gym.make(env.spec)] * 2)
    envs.reset(seed=0)
    prompts, rewards, *_ = envs.step(("A1", "what?"))
    assert rewards.tolist() == [-1, -1]
    assert "Tries left: 5" in prompts[1]


@pytest.mark.parametrize("copy", [True, False])
def test_an_async_vector_env_gives_real_prompts(copy):
    def prompts(mode, **options):
        envs = gym.make_vec(HUNT, 2, mode, options, [TextGame], height=4, width=4, ships=(3,))
        seen = [tuple(envs.reset(seed=0)[0]), tuple(envs.step(("A1", "what \N{BOMB}?"))[0])]
        envs.close()
        return seen

    assert prompts("async", copy=copy) == prompts("sync")


@pytest.mark.parametrize(
    ("game", "reward"),
    [(HUNT, "turns"), (HUNT, "hits"), (HUNT, "misses"), (DUEL, "win"), (DUEL, "turns"), (DUEL, "hits")],
)
def test_a_bad_reply_never_pays_better_than_a_miss(game, reward):
    env = TextGame(gym.make(game, reward=reward, height=4, width=4, ships=(4, 4)), retries=1)
    for seed in range(5):
        env.reset(seed=seed, options={"fleet": [(0, 0, "h"), (1, 0, "h")]})
        miss, ended = env.step("D4")[1], False
        while not ended:  # through random moves that hit, and win
            _, paid, ended, *_ = env.step("pass")
            assert paid <= miss


def test_mistakes_are_named():
    for make, message in [
        (lambda: TextGame(gym.make(HUNT), retries=-1), "retries must be"),
        (lambda: TextGame(gym.make_vec(HUNT, 2)), "single Battleship env"),
        (lambda: TextGame(MaskedDict(gym.make(HUNT))), "apply it before"),
    ]:
        with pytest.raises(UserError, match=message):
            make()
