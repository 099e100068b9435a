#include "tests/core/engine/json_engine.h"

#include "core/base/failure_text.h"
#include "core/engine/json.h"

namespace cairn::test {
namespace {

using nlohmann::json;
using SendText = std::function<void(const std::string&)>;

template <class Value>
std::string message(const char* key, const Value& value) {
    json object;
    object[key] = value;
    return toJsonText(std::move(object));
}

template <class Request>
std::string serveOne(Engine& engine, const json& asked, const Context& context, const SendText& send) {
    const auto sendRow = [&](const typename Call<Request>::Row& row) { send(message("row", row)); };
    return message("result", engine.ask(asked.get<Request>(), context, sendRow));
}

template <class... Requests>
struct Servers {
    static constexpr std::array byKind{&serveOne<Requests>...};
};

/// The far end, which has only the text.
std::string serve(Engine& engine, const std::string& text, const Context& context, const SendText& send) {
    try {
        const json asked = fromJsonText(text);
        return request::All<Servers>::byKind.at(asked.at("kind"))(engine, asked.at("request"), context, send);
    } catch (const Cancelled&) {
        return message("cancelled", true);
    } catch (const Error& error) {
        return message("error", error);
    } catch (const std::exception& failure) {
        return message("error", Error(ErrorCode::Io, describeFailure(failure).text));
    }
}

template <class Request>
void forward(Call<Request>& call, std::size_t kind, Engine& far, const Context& context) {
    json asked;
    asked["kind"] = kind;
    asked["request"] = call.request;
    const auto receiveRow = [&](const std::string& text) {
        if (call.onRow)
            call.onRow(fromJsonText(text).at("row").get<typename Call<Request>::Row>());
    };
    const json reply = fromJsonText(serve(far, toJsonText(std::move(asked)), context, receiveRow));
    if (reply.contains("cancelled"))
        throw Cancelled();
    if (reply.contains("error"))
        throw reply.at("error").get<Error>();
    call.result = reply.at("result").get<typename Request::Result>();
}

} // namespace

void JsonEngine::answer(AnyCall call, const Context& context) {
    std::visit([&](auto* typed) { forward(*typed, call.index(), far_, context); }, call);
}

} // namespace cairn::test
