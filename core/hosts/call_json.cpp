#include "core/hosts/call_json.h"

#include "core/engine/json.h"

namespace cairn {
namespace {

using nlohmann::json;

template <class Value>
Value parsedAs(const json& value) try {
    return value.get<Value>();
} catch (const json::exception& error) {
    throwCorrupt(std::string("the engine's JSON is not what was expected: ") + error.what());
}

std::size_t itemCountOf(const request::ReadGlances& asked) {
    return asked.tensors.size() + asked.dumps.size();
}

std::size_t itemCountOf(const request::TakeSnapshots& asked) {
    return asked.checkpoints.size();
}

template <class Request>
void deliverRow(Call<Request>& call, const json& value) {
    auto row = parsedAs<typename Call<Request>::Row>(value);
    if constexpr (requires { row.index; }) {
        if (row.index >= itemCountOf(call.request))
            throwCorrupt("the engine's answer is for an item that was not asked for");
    }
    if (call.onRow)
        call.onRow(std::move(row));
}

template <class Request>
json answerOne(Engine& engine, const json& request, const SendRow& sendRow, const Context& context) {
    return engine.ask(parsedAs<Request>(request), context,
                      [&](const typename Call<Request>::Row& row) { sendRow(row); });
}

template <class... Requests>
struct Answerers {
    static constexpr std::array byKind{&answerOne<Requests>...};
};

} // namespace

json requestJson(AnyCall call) {
    return std::visit([](const auto* typed) { return json(typed->request); }, call);
}

void takeRow(AnyCall call, const json& row) {
    std::visit([&](auto* typed) { deliverRow(*typed, row); }, call);
}

void takeResult(AnyCall call, const json& result) {
    std::visit([&](auto* typed) { typed->result = parsedAs<decltype(typed->result)>(result); }, call);
}

json answerJson(Engine& engine, std::size_t kind, const json& request, const SendRow& sendRow, const Context& context) {
    return request::All<Answerers>::byKind.at(kind)(engine, request, sendRow, context);
}

json errorJson(const Error& error) {
    return error;
}

Error errorOfJson(const json& error) {
    return parsedAs<Error>(error);
}

} // namespace cairn
