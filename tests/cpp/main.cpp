// core_tests SUITE: runs one suite on every instruction set, and prints the name of each set.
#include <cstdio>
#include <exception>
#include <map>

#include "harness.hpp"
#include "l1density/instruction_set.hpp"

int main(int argument_count, char** arguments) try {
    const std::map<std::string, void (*)()> suites{
        {"comparison", test_comparison}, {"cuda", test_cuda},
        {"distances", test_distances},   {"distributions", test_distributions},
        {"estimation", test_estimation}, {"invalid_input", test_invalid_input},
        {"neighbors", test_neighbors},   {"pairwise", test_pairwise},
        {"samples", test_samples},       {"selection", test_selection},
        {"sketch", test_sketch},         {"support", test_support},
        {"threads", test_threads},
    };
    check(argument_count == 2, "the only argument is the name of a suite");
    for (const std::string& name : ld::instruction_sets()) {
        ld::set_instruction_set(name);
        suites.at(arguments[1])();
        std::puts(name.c_str());
    }
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
