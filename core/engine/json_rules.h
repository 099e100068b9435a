/// How structs, and the few types that need more than a list of fields, turn into JSON and back.
#pragma once

#include "core/engine/consistency.h"

#include <nlohmann/json.hpp>

namespace cairn {

/// A JSON value in memory can hold NaN and any bytes, but JSON text cannot. These two escape what needs it, so that a
/// value comes back exactly as it went in.
std::string toJsonText(nlohmann::json value);
/// Refuses text that is nested deeper than any struct is.
nlohmann::json fromJsonText(std::string_view text);

/// A copy that lasts as long as the program, for the fields that are views of a format's or a framework's name.
std::string_view internedName(const std::string& name);

/// Specialized by `CAIRN_JSON` for each struct whose form is an object with a member for each field.
template <class Struct>
struct JsonFields;

template <class Struct>
concept HasJsonFields = JsonFields<Struct>::areListed;

/// Specialized by `CAIRN_JSON_ENUM`, so that a number from another machine never becomes an index that is too large.
template <class Enum>
struct LastOf;

#define CAIRN_JSON_ENUM(last)                                                                                          \
    template <>                                                                                                        \
    struct LastOf<decltype(last)> : std::integral_constant<decltype(last), last> {}

#define CAIRN_JSON_FIELD(field) visit(#field, self.field);

/// The structured binding is there to stop the build where a field has been left out.
#define CAIRN_JSON(Struct, ...)                                                                                        \
    template <>                                                                                                        \
    struct JsonFields<Struct> {                                                                                        \
        static constexpr bool areListed = true;                                                                        \
        static void forEach(auto& self, const auto& visit) {                                                           \
            [[maybe_unused]] auto& [__VA_ARGS__] = self;                                                               \
            NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(CAIRN_JSON_FIELD, __VA_ARGS__))                                   \
        }                                                                                                              \
    }

/// A pointer to a checkpoint is mended by the struct that holds its run, and a framework's own state stays behind.
template <class Field>
constexpr bool isLeftOutOfJson =
    std::same_as<Field, const Checkpoint*> || std::same_as<Field, decltype(Checkpoint::frameworkState)>;

template <class Json, class Struct>
void writeFields(Json& json, const Struct& value, std::initializer_list<std::string_view> skipped = {}) {
    json = Json::object();
    JsonFields<Struct>::forEach(value, [&]<class Field>(const char* name, const Field& field) {
        if constexpr (!isLeftOutOfJson<Field>) {
            if (std::ranges::find(skipped, name) == skipped.end())
                json[name] = field;
        }
    });
}

/// A field without a member keeps its default, though a pointer has none.
template <class Json, class Struct>
Struct readFields(const Json& json) {
    Struct value{};
    JsonFields<Struct>::forEach(value, [&]<class Field>(const char* name, Field& field) {
        const auto member = json.find(name);
        if (member == json.end() && std::same_as<Field, RunPtr>)
            throwCorrupt("the engine's JSON lacks a run");
        if (member == json.end())
            return;
        if constexpr (std::same_as<Field, std::string_view>)
            field = internedName(member->template get<std::string>());
        else if constexpr (!isLeftOutOfJson<Field>)
            field = member->template get<Field>();
    });
    if constexpr (requires { requireConsistent(value); })
        requireConsistent(value);
    return value;
}

/// A run and one of its checkpoints, which is null for a dump folder.
template <class Struct>
concept NamesCheckpoint = std::same_as<Struct, Subject> || std::same_as<Struct, Choice>;

} // namespace cairn

namespace nlohmann {

template <cairn::HasJsonFields Struct>
struct adl_serializer<Struct> {
    static void to_json(auto& json, const Struct& value) { cairn::writeFields(json, value); }

    template <class Json>
    static Struct from_json(const Json& json) {
        Struct value = cairn::readFields<Json, Struct>(json);
        if constexpr (std::same_as<Struct, cairn::RunPlan>) {
            for (std::size_t i = 0; i < value.items.size(); ++i)
                value.items[i].checkpoint = &value.run->checkpoints.at(i);
        }
        return value;
    }
};

/// The run goes without its history and its other rows, so that naming one checkpoint of thousands costs little.
template <cairn::HasJsonFields Struct>
requires cairn::NamesCheckpoint<Struct>
struct adl_serializer<Struct> {
    static void to_json(auto& json, const Struct& value) {
        cairn::writeFields(json, value, {"run"});
        if (value.checkpoint == nullptr) {
            cairn::writeFields(json["run"], *value.run, {"history", "checkpoints"});
            return;
        }
        cairn::writeFields(json["run"], *value.run, {"history", "checkpoints", "dumps"});
        json["run"]["checkpoints"].emplace_back(*value.checkpoint);
    }

    template <class Json>
    static Struct from_json(const Json& json) {
        Struct value = cairn::readFields<Json, Struct>(json);
        if (!value.run->checkpoints.empty())
            value.checkpoint = &value.run->checkpoints.front();
        else if (std::same_as<Struct, cairn::Choice>)
            cairn::throwCorrupt("a choice has no checkpoint");
        return value;
    }
};

template <class Enum>
requires std::is_enum_v<Enum>
struct adl_serializer<Enum> {
    static void to_json(auto& json, Enum value) { json = static_cast<unsigned>(value); }

    static Enum from_json(const auto& json) {
        const auto number = json.template get<std::uint64_t>();
        if (number > static_cast<std::uint64_t>(cairn::LastOf<Enum>::value))
            cairn::throwCorrupt("a number in the engine's JSON stands for nothing");
        return static_cast<Enum>(number);
    }
};

/// An array, since a curve can have millions. The epoch and the time are left out where they are unknown.
template <>
struct adl_serializer<cairn::Point> {
    static void to_json(auto& json, const cairn::Point& point) {
        json.emplace_back(point.step);
        json.emplace_back(point.value);
        if (!std::isnan(point.epoch) || !std::isnan(point.time))
            json.emplace_back(point.epoch);
        if (!std::isnan(point.time))
            json.emplace_back(point.time);
    }

    static cairn::Point from_json(const auto& json) {
        cairn::Point point{json.at(0), json.at(1)};
        if (json.size() > 2)
            point.epoch = json.at(2);
        if (json.size() > 3)
            point.time = json[3];
        return point;
    }
};

template <>
struct adl_serializer<cairn::Error> {
    static void to_json(auto& json, const cairn::Error& error) {
        json["code"] = error.code();
        json["cause"] = error.cause();
        json["path"] = error.path();
        json["advice"] = error.advice();
    }

    static cairn::Error from_json(const auto& json) {
        return {json.at("code"), json.at("cause"), json.at("path"), json.at("advice").template get<cairn::Advice>()};
    }
};

template <>
struct adl_serializer<cairn::NamePattern> {
    static void to_json(auto& json, const cairn::NamePattern& pattern) { json = pattern.text(); }
    static cairn::NamePattern from_json(const auto& json) {
        return cairn::NamePattern(json.template get<std::string>());
    }
};

template <>
struct adl_serializer<cairn::Property::Data> {
    static void to_json(auto& json, const cairn::Property::Data& data) {
        std::visit(
            [&]<class Held>(const Held& held) {
                if constexpr (!std::same_as<Held, std::monostate>)
                    json = held;
            },
            data);
    }

    static cairn::Property::Data from_json(const auto& json) {
        if (json.is_null())
            return {};
        if (json.is_boolean())
            return json.template get<bool>();
        if (json.is_number_integer())
            return json.template get<std::int64_t>();
        if (json.is_number())
            return json.template get<double>();
        return json.template get<std::string>();
    }
};

template <>
struct adl_serializer<cairn::Nothing> {
    static void to_json(auto& /*json*/, cairn::Nothing /*nothing*/) {}
    static cairn::Nothing from_json(const auto& /*json*/) { return {}; }
};

template <class Held>
struct adl_serializer<std::optional<Held>> {
    static void to_json(auto& json, const std::optional<Held>& maybe) {
        if (maybe)
            json = *maybe;
    }

    static std::optional<Held> from_json(const auto& json) {
        return json.is_null() ? std::nullopt : std::optional(json.template get<Held>());
    }
};

/// For runs and histories, which are never null.
template <class Held>
struct adl_serializer<std::shared_ptr<const Held>> {
    static void to_json(auto& json, const std::shared_ptr<const Held>& shared) { json = *shared; }
    static std::shared_ptr<const Held> from_json(const auto& json) {
        return std::make_shared<const Held>(json.template get<Held>());
    }
};

template <class Count>
struct adl_serializer<std::chrono::duration<Count>> {
    static void to_json(auto& json, std::chrono::duration<Count> seconds) { json = seconds.count(); }
    static std::chrono::duration<Count> from_json(const auto& json) {
        return std::chrono::duration<Count>(json.template get<Count>());
    }
};

} // namespace nlohmann
