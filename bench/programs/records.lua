-- Builds, indexes and drops records of tables and strings. Its one argument is the scale.
local rounds = math.ceil(8 * tonumber(arg[1]))
local total = 0
for round = 1, rounds do
    local by_name = {}
    for id = 1, 40000 do
        local name = "user" .. (id * round)
        by_name[name] = { id = id, tags = { name:upper(), id % 7, round }, note = name:rep(6) }
    end
    for _, record in pairs(by_name) do
        total = total + record.id + #record.note + #record.tags[1]
    end
end
print(total)
