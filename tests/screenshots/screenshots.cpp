#include "tests/support/files.h"
#include "tests/window/driver.h"
#include "views/look/theme.h"

#include <QApplication>
#include <QDeadlineTimer>
#include <QScreen>

using namespace cairn;
using namespace cairn::test;

namespace {

struct Scene {
    const char* name;
    const char* folder;
    std::function<void(Driver&)> arrange;
};

auto pressing(Qt::Key key, Qt::KeyboardModifiers modifiers = Qt::ControlModifier) {
    return [=](Driver& driver) { driver.press(key, modifiers); };
}

auto showing(const char* tensor, const char* view) {
    return [=](Driver& driver) {
        driver.press(Qt::Key_2, Qt::ControlModifier);
        driver.click("Tensors", tensor);
        driver.turnTo("Tensor view", view);
    };
}

void compareRuns(Driver& driver) {
    driver.click("Leaderboard", "lr0.03-width6");
    driver.click("Leaderboard", "lr0.25-width6", Qt::ControlModifier);
    driver.press(Qt::Key_D, Qt::ControlModifier);
    driver.settle();
    driver.click("Differences", "state_dict.conv2.weight");
}

std::vector<Scene> scenes() {
    return {
        {"start", "", [](Driver&) {}},
        {"window", "samples/sweep", [](Driver&) {}},
        {"disk", "samples", pressing(Qt::Key_2, Qt::AltModifier)},
        {"tensor", "samples/lightning", showing("conv2.weight", "Heatmap")},
        {"channels", "samples/huggingface", showing("wte.weight", "Channels")},
        {"compare", "samples/sweep", compareRuns},
        {"timeline", "samples/sweep/lr0.25-width6", pressing(Qt::Key_5, Qt::AltModifier)},
        {"quantization", "samples/dumps", pressing(Qt::Key_6, Qt::AltModifier)},
        {"check", "samples/sweep", pressing(Qt::Key_K)},
        {"prune", "samples/fastnlp", pressing(Qt::Key_P)},
        {"export", "samples/lightning", pressing(Qt::Key_E)},
    };
}

} // namespace

/// Usage: screenshots FOLDER light|dark [SCENE...]
int main(int count, char** arguments) {
    const QApplication application(count, arguments);
    const QStringList words = QApplication::arguments();
    const QDir folder(QDir(words.value(1)).absolutePath());
    QDir::setCurrent(QString::fromStdString(sample("..")));
    for (const Scene& scene : scenes()) {
        if (words.size() > 3 && !words.mid(3).contains(scene.name))
            continue;
        Driver driver;
        applyTheme(themeNamed(words.value(2)));
        if (*scene.folder != 0)
            driver.open(scene.folder);
        scene.arrange(driver);
        driver.settle();
        // Tiles and plans arrive after the window has stopped being busy.
        QTest::qWait(700);
        QWidget* dialog = QApplication::activeModalWidget();
        if (!(dialog != nullptr ? dialog : &driver.window)->grab().save(folder.filePath(scene.name + QString(".png"))))
            return 1;
    }
    return 0;
}
