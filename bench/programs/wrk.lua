-- Makes wrk print its metrics in the workload format, and fail if any request did.
-- luacheck: globals done

---@param summary {duration: number, requests: number, errors: table<string, number>}
---@param latency {percentile: fun(self, percent: number): number}
function done(summary, latency)
    for kind, count in pairs(summary.errors) do
        if count > 0 then
            io.stderr:write(string.format("wrk: %d %s errors\n", count, kind))
            os.exit(1)
        end
    end
    print(string.format("req/s %.0f", summary.requests / summary.duration * 1e6))
    print(string.format("per-req %.0f", summary.duration / summary.requests * 1e3))
    print(string.format("p50 %.0f", latency:percentile(50) * 1e3))
    print(string.format("p99 %.0f", latency:percentile(99) * 1e3))
end
