// Usage: lying_host CAIRN SEED [FROM TO]
// Takes the place of ssh. It runs `CAIRN serve`, and spoils its answers: at random, or by replacing one text.

#include "core/hosts/frames.h"

#include <nlohmann/json.hpp>

#include <random>

#include <unistd.h>

using namespace cairn;
using nlohmann::json;

namespace {

void gather(json& value, std::vector<json*>& all) {
    all.push_back(&value);
    if (value.is_structured()) {
        for (json& inner : value)
            gather(inner, all);
    }
}

/// Most lies keep the type, since any other is refused before it can do harm.
void spoil(json& value, std::mt19937& random) {
    const auto oneOf = [&](const json& choices) { return choices.at(random() % choices.size()); };
    if (random() % 8 == 0)
        value = oneOf({nullptr, 1, "", json::array(), json::object()});
    else if (value.is_number())
        value = oneOf({0, 1, 2, 7, -1, 255, 1'000'000, INT32_MAX, INT64_MAX, INT64_MIN, UINT64_MAX});
    else if (value.is_string())
        value = oneOf({"", "/", "..", "../../escaped", "\x1b[2J", "s3://bucket/key", std::string(5000, 'x')});
    else if (value.is_boolean())
        value = !value.get<bool>();
    else if (value.is_array() && !value.empty() && random() % 2 == 0)
        value.push_back(json(value.front()));
    else if (value.is_array() && !value.empty())
        value.erase(value.begin() + static_cast<std::ptrdiff_t>(random() % value.size()), value.end());
    else
        value = nullptr;
}

std::string spoiled(Frame frame, std::mt19937& random) {
    json value = json::parse(frame.payload, nullptr, false);
    if (!value.is_discarded() && random() % 3 != 0) {
        std::vector<json*> all;
        gather(value, all);
        spoil(*all.at(random() % all.size()), random);
        frame.payload = value.dump();
    }
    if (random() % 50 == 0)
        frame.kind = static_cast<FrameKind>(static_cast<int>(FrameKind::Result) + random() % 6);
    if (random() % 50 == 0)
        frame.payload.resize(frame.payload.size() / 2);
    return frame.bytes();
}

std::string withReplaced(Frame frame, std::string_view from, std::string_view to) {
    std::string& text = frame.payload;
    for (std::size_t at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size()))
        text.replace(at, from.size(), to);
    return frame.bytes();
}

} // namespace

int main(int count, char** arguments) try {
    const std::vector<std::string> words(arguments + 1, arguments + count);
    std::mt19937 random(std::stoul(words.at(1)));
    WiredProcess server({words.at(0), "serve"}, ownEnvironment(), false);
    Wire client(0, 1);
    client.readLine(4096, {});
    server.wire().readLine(4096, {});
    client.write(server.wire().readLine(4096, {}).value_or("") + '\n', {});
    const std::jthread requests([&] {
        while (const std::optional<Frame> frame = readFrame(client, {}))
            server.wire().write(frame->bytes(), {});
        server.hangUp();
    });
    while (const std::optional<Frame> frame = readFrame(server.wire(), {}))
        client.write(words.size() > 2 ? withReplaced(*frame, words.at(2), words.at(3)) : spoiled(*frame, random), {});
    ::_exit(0);
} catch (const std::exception&) {
    return 1;
}
