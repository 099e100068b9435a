#include "core/document/json_value.h"
#include "core/document/shown_value.h"
#include "core/runs/contents/property.h"
#include "tests/support/assertions.h"
#include "tests/support/program.h"
#include "tests/support/torch_writer.h"

#include <QJsonArray>

using namespace cairn;
using namespace cairn::test;

namespace {

/// Every made-up secret here holds this word.
const std::string canary = "canary";

std::string describe(const Properties& properties) {
    std::string out;
    for (const Property& property : properties)
        out += property.name + "=" + property.text() + ";";
    return out;
}

std::string describeTreeOf(Value root) {
    std::string out;
    visitShownTree(root, 20, 1000, [&](const ShownValue& child, std::size_t /*depth*/, bool /*opened*/) {
        out += child.name() + "=" + child.summary() + ";";
    });
    return out;
}

/// JSON is YAML too, so one text goes through all three ways of showing settings.
std::vector<std::string> viewsOf(const std::string& singleQuoted) {
    const std::string json = replaced(singleQuoted, "'", "\"");
    Arena arena;
    const Value root = parseJson(json, arena);
    return {describe(flatten(root)), describeTreeOf(root), describe(parseYaml(json + '\n'))};
}

void writeCheckpoint(const std::string& path, const std::string& token) {
    TorchFile file;
    const std::string settings =
        dict({{"hub_token", text(token)},
              {"max_tokens", integer(512)},
              {"logger", dict({{"apiKey", text(canary)}})},
              {"argv", list({text("train.py"), text("--token"), text(canary), text("--password=" + canary)})},
              {"postgres://me:" + canary + "@db/runs", integer(1)}});
    file.write(path,
               dict({{"state_dict", dict({{"fc.weight", file.tensor({1, 2})}})}, {"hyper_parameters", settings}}));
}

} // namespace

class SecretsTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void aSecretIsKnownByItsName() {
        for (const char* name : {"hub_token",
                                 "token",
                                 "push_to_hub_token",
                                 "use_auth_token",
                                 "api_key",
                                 "apiKey",
                                 "APIKey",
                                 "apikey",
                                 "WANDB_API_KEY",
                                 "HFToken",
                                 "aws_secret_access_key",
                                 "x-api-key",
                                 "client_secret",
                                 "PGPASSWORD",
                                 "db.passwd",
                                 "smtp_pass",
                                 "credentials",
                                 "private_key",
                                 "API_KEY_2",
                                 "Authorization",
                                 "_secret_value"})
            QVERIFY2(isSecret("word", secrecyOfName(name)), name);
        for (const char* name : {"key", "vendor_key", "vendor_token", "api_key_staging", "token_github", "github_pat",
                                 "access_tokens", "aws_access_key_id", "password_prod", "slack_webhook_url"})
            QVERIFY2(isSecret("Zq81-made-up", secrecyOfName(name)), name);
    }

    void settingsThatCountOrNameTokensStayVisible() {
        for (const char* name :
             {"average_tokens_across_devices", "max_tokens", "pad_token", "eos_token_id", "tokenizer",
              "num_key_value_heads", "best_key", "sort_key", "first_stage_key", "token_pattern", "password_file",
              "forward_pass", "monkey", "additional_special_tokens", "author"})
            QVERIFY2(secrecyOfName(name) == Secrecy::None, name);
        const std::string json =
            "{'think_token': '<think>', 'rare_token': 32000, 'own_key': 'depth', 'hub_token': null,"
            " 'use_auth_token': true, 'secret_bits': 100, 'password': ''}";
        for (const std::string& view : viewsOf(json))
            COMPARE_TEXT(view, "think_token=<think>;rare_token=32000;own_key=depth;hub_token=None;use_auth_token=True;"
                               "secret_bits=100;password=;");
    }

    void aSecretInATextIsMaskedAndTheRestStays() {
        const std::vector<std::pair<std::string, std::string>> cases{
            {"postgres://me:canary@db:5432/x", "postgres://me:#@db:5432/x"},
            {"s3://me:can/ary@bucket/x", "s3://me:#@bucket/x"},
            {"me:canary@db.local/x", "me:#@db.local/x"},
            {"redis://:can@ary@host", "redis://:#@host"},
            {"https://0123456789abcdef0123@host/x.git", "https://#@host/x.git"},
            {"https://host/x?a=1&access_token=canary&b=2", "https://host/x?a=1&access_token=#&b=2"},
            {"https://host/x?sv=1&sig=Can4ry", "https://host/x?sv=1&sig=#"},
            {"train.py --hf-token canary --lr 1", "train.py --hf-token # --lr 1"},
            {"HF_TOKEN=canary python x.py +logger.api_key='can ary'", "HF_TOKEN=# python x.py +logger.api_key='#'"},
            {"['--token', 'canary', '--lr', '1']", "['--token', '#', '--lr', '1']"},
            {"{\"apiKey\": \"can\\\"ary\", \"lr\": 1}", "{\"apiKey\": \"#\", \"lr\": 1}"},
            {"\"{\\\"token\\\": \\\"canary\\\"}\"", "\"{\\\"token\\\": \\\"#\\\"}\""},
            {"{\"credentials\": {\"a\": [\"canary\"]}, \"lr\": 1}", "{\"credentials\": #, \"lr\": 1}"},
            {"lr: 1\npassword: can ary\nseed: 2", "lr: 1\npassword: #\nseed: 2"},
            {"Authorization: Basic canary", "Authorization: #"},
            {"use hf_" + std::string(34, 'c') + " here", "use # here"},
            {"sk-proj-" + std::string(40, 'c'), "#"},
            {"AKIA" + std::string(16, 'C'), "#"},
            {"a -----BEGIN RSA PRIVATE KEY-----\ncanary", "a #"}};
        for (const auto& [given, expected] : cases)
            COMPARE_TEXT(maskSecrets(given), replaced(expected, "#", secretMask));
        for (const char* harmless :
             {"https://host:8080/a@b", "ssh://git@host/x", "val:recall@10", "torch:2.1@sha256:ab",
              "hf_Llama-3.1-8B-Instruct_lr1e-4", "--max_tokens=5 --pad_token <pad> --use_auth_token --lr 1",
              "{\"token\": null}", "runs/epoch=3-token_acc=0.5.ckpt", "3f786850e387550fdab836ed7e6dc881de23001b"})
            COMPARE_TEXT(maskSecrets(harmless), harmless);
    }

    void noViewOfATreeShowsASecret() {
        const std::vector<std::string> trees{"{'a': {'b': {'Api-Key': 'canary'}}}",
                                             "{'secrets': {'a': ['canary']}}",
                                             "{'password': 31337}",
                                             "{'a': ['--token', 'canary', '--key=Canary1']}",
                                             "{'a': [1, 2, 3, 4, 5, 6, 7, {}, '--token', 'canary']}",
                                             "{'headers': [['Authorization', 'canary']]}",
                                             "{'env': [{'name': 'HF_TOKEN', 'value': 'canary'}]}",
                                             "{'url': 'https://me:canary" + std::string(300, 'x') + "@host'}"};
        for (const std::string& json : trees) {
            for (const std::string& view : viewsOf(json)) {
                VERIFY_CONTAINS(view, secretMask);
                QVERIFY2(!contains(lowercase(view), canary) && !contains(view, "31337"), view.c_str());
            }
        }
    }

    void anErrorInYamlDoesNotQuoteIt() {
        const auto error = errorOf([] { parseYaml("password: *canary\n"); });
        QVERIFY(error && !contains(error->what(), canary));
    }

    void noCommandPrintsASecret() {
        const Scratch scratch;
        makeFolder(scratch.path("run"));
        writeCheckpoint(scratch.path("run/epoch1.ckpt"), canary + "1");
        writeCheckpoint(scratch.path("run/epoch2.ckpt"), canary + "2");
        std::string header =
            "{\"__metadata__\": {\"hf_token\": \"canary\", \"config\": \"{\\\"api_key\\\": \\\"canary\\\"}\"},"
            " \"w\": {\"dtype\": \"U8\", \"shape\": [1], \"data_offsets\": [0, 1]}}";
        header.resize(200, ' ');
        scratch.write("model.safetensors", std::string("\xC8\0\0\0\0\0\0\0", 8) + header + 'x');
        const std::vector<std::vector<std::string>> commands{{"show", "run/epoch1.ckpt", "--depth", "9"},
                                                             {"show", "model.safetensors"},
                                                             {"diff", "run/epoch1.ckpt", "run/epoch2.ckpt"}};
        for (std::vector<std::string> command : commands) {
            for (int withJson = 0; withJson < 2; ++withJson, command.emplace_back("--json")) {
                const Outcome outcome = runCairn(command, scratch.path());
                VERIFY_CONTAINS(outcome.output, secretMask);
                QVERIFY2(!contains(outcome.output + outcome.errors, canary), outcome.output.c_str());
            }
        }
    }

    void anErrorDoesNotRepeatAPasswordThatWasTyped() {
        const Outcome outcome = runCairn({"ls", "nowhere://me:canary@127.0.0.1/run"});
        QCOMPARE(outcome.code, 2);
        VERIFY_CONTAINS(outcome.errors, "me:" + std::string(secretMask) + "@");
    }

    void diffSaysThatASecretDiffers() {
        const Scratch scratch;
        const auto changesBetween = [&](const std::string& first, const std::string& second) {
            writeCheckpoint(scratch.path("a.ckpt"), first);
            writeCheckpoint(scratch.path("b.ckpt"), second);
            return runCairn({"diff", "a.ckpt", "b.ckpt", "--json"}, scratch.path()).json()["hyperparameters"].toArray();
        };
        QCOMPARE(changesBetween("one", "one").size(), 0);
        const QJsonArray changes = changesBetween("one", "two");
        QCOMPARE(changes.size(), 1);
        QCOMPARE(changes[0].toObject()["name"].toString(), "hub_token");
    }

    void aResavedFileKeepsItsSecrets() {
        const Scratch scratch;
        writeCheckpoint(scratch.path("a.ckpt"), "the-real-token");
        const Outcome outcome = runCairn({"resave", "a.ckpt", "--safe", "-o", "b.ckpt"}, scratch.path());
        QCOMPARE(outcome.code, 0);
        QVERIFY(!contains(outcome.output + outcome.errors, canary));
        QVERIFY(contains(readFile(scratch.path("b.ckpt")), "the-real-token"));
    }
};

QTEST_GUILESS_MAIN(SecretsTest)
#include "tst_secrets.moc"
