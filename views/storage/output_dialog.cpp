#include "views/storage/output_dialog.h"

#include "core/analysis/conversion.h"
#include "core/base/text.h"
#include "model/shell/qt_text.h"
#include "views/widgets/widgets.h"

#include <QCheckBox>
#include <QComboBox>
#include <QFileDialog>
#include <QFormLayout>
#include <QLineEdit>
#include <QStyle>

namespace cairn {
namespace {

QString verbOf(OutputKind kind) {
    return QStringList{QObject::tr("Export"), QObject::tr("Resave"), QObject::tr("Average")}.at(static_cast<int>(kind));
}

std::vector<std::string> wordsOf(std::string_view text) {
    std::vector<std::string> found;
    for (const std::string_view word : split(text, ' ')) {
        if (!word.empty())
            found.emplace_back(word);
    }
    return found;
}

QStringList formatNames() {
    QStringList names;
    for (const ExportFormat& format : exportFormats()) {
        if (!format.needsGraph)
            names << toQt(format.name);
    }
    return names;
}

} // namespace

OutputOrder OutputDialog::TypedTexts::parsedInto(OutputOrder order) const {
    std::ranges::transform(wordsOf(renames), std::back_inserter(order.exporting.renaming.prefixes), parseRename);
    order.exporting.graph.inputs = wordsOf(trialInputs);
    if (!shardSize.empty())
        order.exporting.maxShardBytes = parseSize(shardSize);
    order.resaving.sparsity = parseNumber(sparsity);
    if (!sparsity.empty() && !order.resaving.sparsity)
        throw Error(ErrorCode::Usage, "the sparsity must be a fraction such as 0.5");
    return order;
}

OutputDialog::OutputDialog(OutputKind kind, std::vector<Subject> selection, Changes& changes, QWidget* parent)
    : PlanDialog(verbOf(kind), verbOf(kind), changes, parent), order_{kind, std::move(selection)},
      fields_(new QFormLayout) {
    const bool isResavedFolder = kind == OutputKind::Resave && order_.selection.front().checkpoint->isFolder;
    order_.output = suggestOutput(kind, order_.selection);
    if (isResavedFolder || (kind != OutputKind::Average && order_.selection.size() > 1))
        addText(order_.output, tr("To folder"), {}, Browse::Folder);
    else
        addText(order_.output, tr("To file"), {}, Browse::ToSave);
    addTick(order_.overwrites, tr("Replace what exists"));
    addChoice(tr("Cast to"), tr("as it is"), {"fp16", "bf16", "fp32", "fp64"}, [this](const std::string& name) {
        order_.exporting.dtype = name.empty() ? std::nullopt : std::optional(parseCastTarget(name));
        order_.resaving.dtype = order_.exporting.dtype;
    });
    if (kind == OutputKind::Resave)
        addResaveFields();
    else
        addExportFields();

    auto* form = new QWidget;
    fields_->setContentsMargins(0, 0, 6, 0);
    form->setLayout(fields_);
    form->setFixedWidth(fontMetrics().averageCharWidth() * 62);
    addForm(form);
    replan();
}

void OutputDialog::addExportFields() {
    ExportOptions& options = order_.exporting;
    addChoice(tr("Format"), tr("by the file's suffix"), formatNames(),
              [&options](const std::string& name) { options.format = name; });
    addText(options.choice.section, tr("Section"), tr("the model; or ema, or one tensor's name"));
    addText(texts_.renames, tr("Rename"), tr("OLD=NEW OLD=NEW …"));
    addText(texts_.shardSize, tr("Shard size"), tr("one file; or a size such as 5GB"));
    if (order_.kind == OutputKind::Average)
        return;
    addTick(options.renaming.isGnmt, tr("GNMT's names for inference"));
    addTick(options.choice.salvages, tr("Leave out what is damaged"));
    addText(options.graph.path, tr("Into graph"), tr("a %1 file").arg(toQt(graphFormatLabels())), Browse::ToOpen);
    addText(options.graph.reference, tr("Reference"), tr("the checkpoint that the graph was made from"),
            Browse::ToOpen);
    addText(texts_.trialInputs, tr("Trial inputs"), tr("8x128:int32 …, for TorchScript"));
    addTick(options.graph.allowsUnused, tr("Allow weights that the graph lacks"));
}

void OutputDialog::addResaveFields() {
    ResaveOptions& options = order_.resaving;
    addTick(order_.isInPlace, tr("In place, with the original in the trash"));
    addTick(options.weightsOnly, tr("Drop optimizer state"));
    addTick(options.compacts, tr("Shrink views of large storages"));
    addTick(options.makesSafe, tr("Turn objects into plain data"));
    addTick(options.movesToCpu, tr("Tag every tensor as on the CPU"));
    addTick(options.salvages, tr("Keep what is whole of a damaged file"));
    addText(texts_.sparsity, tr("Sparsity"), tr("none; or a fraction such as 0.5"));
    addTick(options.perLayer, tr("Rank within each layer"));
}

void OutputDialog::addText(std::string& text, const QString& label, const QString& hint, Browse browse) {
    auto* edit = new QLineEdit(QFile::decodeName(text.c_str()));
    edit->setPlaceholderText(hint);
    setName(*edit, label);
    fields_->addRow(label, edit);
    connect(edit, &QLineEdit::textChanged, this, [this, &text](const QString& typed) {
        text = QFile::encodeName(typed).toStdString();
        replan();
    });
    if (browse == Browse::Nothing)
        return;
    QAction* action = edit->addAction(style()->standardIcon(QStyle::SP_DirOpenIcon), QLineEdit::TrailingPosition);
    action->setToolTip(tr("Browse…"));
    connect(action, &QAction::triggered, this, [this, edit, label, browse] {
        auto* dialog = new QFileDialog(this, label, edit->text());
        dialog->setAttribute(Qt::WA_DeleteOnClose);
        dialog->setAcceptMode(browse == Browse::ToSave ? QFileDialog::AcceptSave : QFileDialog::AcceptOpen);
        dialog->setFileMode(browse == Browse::Folder ? QFileDialog::Directory : QFileDialog::AnyFile);
        dialog->setOption(QFileDialog::DontConfirmOverwrite);
        connect(dialog, &QFileDialog::fileSelected, edit, &QLineEdit::setText);
        dialog->open();
    });
}

void OutputDialog::addChoice(const QString& label, const QString& none, const QStringList& choices,
                             const std::function<void(const std::string&)>& take) {
    auto* box = new QComboBox;
    box->addItems(QStringList{none} + choices);
    setName(*box, label);
    fields_->addRow(label, box);
    connect(box, &QComboBox::currentIndexChanged, this, [this, take, choices](int index) {
        take(choices.value(index - 1).toStdString());
        replan();
    });
}

void OutputDialog::addTick(bool& isTicked, const QString& label) {
    QCheckBox* box = optionBox(label);
    fields_->addRow(QString(), box);
    connect(box, &QCheckBox::toggled, this, [this, &isTicked](bool isOn) {
        isTicked = isOn;
        replan();
    });
}

void OutputDialog::replan() {
    propose([order = order_, texts = texts_](const JobLane::Job& job) {
        return proposeOutput(texts.parsedInto(order), job);
    });
}

} // namespace cairn
