#!/bin/sh
# Compiles C++ that instantiates the standard library's templates.
# shellcheck source=bench/programs/scale.sh
. "${0%/*}/scale.sh"
for _ in $(seq "$(scaled 0.99)"); do
    g++ -O1 -S -o - -x c++ - <<'END' | cksum
#include <map>
#include <sstream>
#include <unordered_map>
#include <vector>

template <int N> struct Key { int value; bool operator<(Key other) const { return value < other.value; } };

template <int N> std::string describe(const std::vector<std::string> &words) {
    std::map<Key<N>, std::unordered_map<std::string, Key<N>>> index;
    for (const auto &word : words) index[{int(word.size())}][word].value++;
    std::ostringstream text;
    for (const auto &[key, counts] : index) text << key.value << counts.size();
    if constexpr (N > 0) text << describe<N - 1>(words);
    return text.str();
}

template std::string describe<1>(const std::vector<std::string> &);
END
done
