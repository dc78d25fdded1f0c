"""Generators of rounded and repeated samples."""

import numpy as np


def round_to_step(values, step, round_function=np.round):
    return round_function(values / step) * step


def round_significant(values, digits, round_function=np.round):
    return round_to_step(
        values, 10 ** (np.floor(np.log10(np.abs(values))) + 1 - digits), round_function
    )


def round_mixed(values, coarse_step, fine_step, round_function=np.round):
    """Round every second value to `coarse_step`, and the others to `fine_step`."""
    steps = np.where(np.arange(values.size) % 2, coarse_step, fine_step)
    return round_to_step(values, steps, round_function)


def round_converted(values, round_function=np.round):
    """Round to inches, convert to centimetres, and round again."""
    return round_to_step(values, 2.54, round_function).round()


def round_geometric(values):
    """Return the geometric centre of each value's bin, with four bins per doubling."""
    return 2 ** ((np.floor(4 * np.log2(values)) + 0.5) / 4)


def sample_metropolis_chains(rng, chain_count, draw_count, proposal_scale):
    """Return rows of random-walk Metropolis draws from the standard normal distribution."""
    chains, states = np.empty((chain_count, draw_count)), rng.normal(size=chain_count)
    for index in range(draw_count):
        proposals = states + proposal_scale * rng.normal(size=chain_count)
        is_accepted = np.log(rng.random(chain_count)) < (states**2 - proposals**2) / 2
        chains[:, index] = states = np.where(is_accepted, proposals, states)
    return chains


def round_to_random_steps(exact, steps, rng, round_function):
    chosen = rng.choice(steps, exact.size)
    return np.where(chosen > 0, round_function(exact / chosen.clip(1e-9)) * chosen, exact)


def sample_rounded(kind, size, rng, round_function=np.round):
    """Return exact values and their rounded versions."""
    normal = rng.normal(size=size)
    match kind:
        case "lattice":
            return normal, round_function(normal * 4) / 4
        case "one figure":
            exact = np.exp(1.5 * normal)
            return exact, round_significant(exact, 1, round_function)
        case "two figures":
            exact = 100 + 15 * normal
            return exact, round_significant(exact, 2, round_function)
        case "signed figures":
            return normal, round_significant(normal, 2, round_function)
        case "converted":
            exact = 170 + 8 * normal
            return exact, np.round(round_function(exact / 2.54) * 2.54)
        case "fahrenheit":
            exact = 59 + 9 * normal
            return exact, np.round(round_function((exact - 32) / 1.8) * 1.8 + 32)
        case "geometric":
            exact = 40 * np.exp(0.7 * normal)
            return exact, 2 ** (round_function(4 * np.log2(exact)) / 4)
    steps = {
        "mixed": [1, 0.1],
        "halves": [1, 0.5],
        "partly exact": [1, 0],
        "three steps": [1, 0.1, 0.01],
    }[kind]
    exact = 50 + 4 * normal
    return exact, round_to_random_steps(exact, steps, rng, round_function)


KINDS = [
    "lattice",
    "one figure",
    "two figures",
    "signed figures",
    "converted",
    "fahrenheit",
    "geometric",
    "mixed",
    "halves",
    "partly exact",
    "three steps",
]


def sample_metropolis_chain(size, proposal_scale, rng):
    increments, log_thresholds = proposal_scale * rng.normal(size=size), np.log(rng.random(size))
    chain, state = np.empty(size), rng.normal()
    for index in range(size):
        proposal = state + increments[index]
        if log_thresholds[index] < (state**2 - proposal**2) / 2:
            state = proposal
        chain[index] = state
    return chain
