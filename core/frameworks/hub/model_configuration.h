/// The `config.json` of a model that `from_pretrained` loads.
#pragma once

#include "core/document/document.h"

namespace cairn {

/// How a model differs from the configuration that it starts from.
struct ConfigurationChanges {
    std::optional<DType> dtype;
    std::string architecture;
    std::optional<std::int64_t> labels;
    std::optional<std::int64_t> vocabulary;
    bool untiesEmbeddings = false;

    bool operator==(const ConfigurationChanges&) const = default;
};

class ModelConfiguration {
public:
    static constexpr std::string_view fileName = "config.json";

    /// No configuration, for a model that has none.
    ModelConfiguration() = default;
    /// Of a file, or of the one in a folder. Throws where it cannot be read, and is empty where there is none.
    ModelConfiguration(const std::string& path, const Context& context);

    bool exists() const { return document_ != nullptr; }
    /// Many programs keep other settings under the same name.
    bool describesModel() const;
    const std::string& path() const { return path_; }

    std::string_view modelType() const { return root()["model_type"].string(); }
    std::string_view architecture() const { return root()["architectures"].at(0).string(); }
    bool isQuantized() const { return !root()["quantization_config"].isNone(); }
    bool isEncoderDecoder() const { return root()["is_encoder_decoder"].integer() == 1; }
    bool readsText() const { return !root()["vocab_size"].isNone() || !root()["text_config"].isNone(); }
    /// Nothing where it leaves that to the model's class.
    std::optional<bool> tiesEmbeddings() const;
    /// The name of the one file from which its library loads the weights.
    std::string_view weightsFile() const;

    /// Nothing where the file is true as it is.
    std::optional<std::string> textWith(const ConfigurationChanges& changes) const;

private:
    Value root() const { return document_ != nullptr ? document_->root : Value(); }

    std::string path_;
    DocumentPtr document_;
    bool isPlainText_ = true; ///< Python refuses the byte-order mark that an editor may have added.
};

} // namespace cairn
