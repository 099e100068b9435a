#include "model/runs/raw_tree_model.h"
#include "tests/core/engine/json_engine.h"
#include "tests/support/assertions.h"
#include "tests/support/torch_writer.h"

using namespace cairn;
using namespace cairn::test;

namespace {

/// Opens every row, and returns all its texts and tooltips.
QString textsBelow(RawTreeModel& model, const QModelIndex& parent) {
    model.fetchMore(parent);
    if (!QTest::qWaitFor([&] { return !model.lane().isBusy(); }, 60'000))
        return {};
    QString texts;
    for (int row = 0; row < model.rowCount(parent); ++row) {
        for (const int column : {0, 1}) {
            for (const int role : {Qt::DisplayRole, Qt::ToolTipRole})
                texts += model.data(model.index(row, column, parent), role).toString() + '\n';
        }
        texts += textsBelow(model, model.index(row, 0, parent));
    }
    return texts;
}

void showFile(RawTreeModel& model, const std::string& path) {
    Engine& engine = model.lane().engine();
    model.setFiles(engine.ask(request::ReadDetails{engine.ask(request::FindSubject{path}, {})}, {}).files);
}

} // namespace

class RawTreeTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void noRowOrTooltipShowsASecret() {
        const Scratch scratch;
        TorchFile file;
        file.write(scratch.path("a.pt"), dict({{"weight", file.tensor({1})},
                                               {"pad_token", text("padding")},
                                               {"hub_token", text("canary")},
                                               {"credentials", dict({{"first", list({text("canary")})}})},
                                               {"argv", list({text("--token"), text("canary")})}}));
        JsonEngine engine;
        RawTreeModel model(engine);
        showFile(model, scratch.path("a.pt"));
        const QString texts = textsBelow(model, {});
        QVERIFY(texts.contains("padding") && texts.contains("--token"));
        QVERIFY2(!texts.contains("canary"), qPrintable(texts));
    }

    void rowsOpenTogetherAndACycleEnds() {
        const Scratch scratch;
        TorchFile file;
        const std::string listOfItself = "]q\x7fh\x7f" + std::string("a");
        file.write(scratch.path("a.pt"), dict({{"loop", listOfItself}, {"names", list({text("x"), text("y")})}}));
        JsonEngine engine;
        RawTreeModel model(engine);
        showFile(model, scratch.path("a.pt"));
        const QModelIndex root = model.index(0, 0);
        model.fetchMore(root);
        QTRY_COMPARE(model.rowCount(root), 2);
        const QModelIndex loop = model.index(0, 0, root);
        const QModelIndex names = model.index(1, 0, root);
        model.fetchMore(loop);
        model.fetchMore(names);
        QTRY_VERIFY(!model.lane().isBusy());
        QCOMPARE(model.rowCount(loop), 1);
        QCOMPARE(model.rowCount(names), 2);
        QVERIFY(!model.hasChildren(model.index(0, 0, loop)));
    }
};

QTEST_GUILESS_MAIN(RawTreeTest)
#include "tst_raw_tree.moc"
