/* The standard containers, through new and delete. */
#include <cstdint>
#include <list>
#include <map>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

extern "C" {
#include "bench/workload.h"
}

namespace {

struct document {
    std::list<std::string> lines;
    std::map<uint32_t, std::vector<uint32_t>> postings;
    std::unordered_map<uint32_t, std::shared_ptr<std::string>> notes;
};

std::unique_ptr<document> build_document(struct job *job) {
    auto result = std::make_unique<document>();
    for (uint32_t line = 0; line < 48; line++) {
        result->lines.emplace_back(job_random_size(job, 16, 3), 'x');
        result->postings[static_cast<uint32_t>(job_random(job, 16))].push_back(line);
        result->notes.emplace(line, std::make_shared<std::string>(result->lines.back()));
    }
    return result;
}

uint64_t containers(struct job *job) {
    std::vector<std::unique_ptr<document>> documents(64);
    uint64_t checksum = 0;
    for (size_t step = job_count_steps(job, 25000); step > 0; step--) {
        auto &slot = documents[job_random(job, documents.size())];
        if (slot)
            checksum = mix_checksum(checksum, slot->postings.size() + slot->notes.at(7)->size());
        slot = build_document(job);
    }
    return checksum;
}

} // namespace

WORKLOAD("containers", containers);
