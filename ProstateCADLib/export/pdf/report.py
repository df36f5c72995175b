"""The report, from top to bottom."""

from ProstateCADLib.export import windows, wording
from ProstateCADLib.export.contents import Contents
from ProstateCADLib.export.pdf import overview, patient
from ProstateCADLib.export.pdf.key_images import draw_lesion, draw_middle_slice
from ProstateCADLib.export.pdf.lettering import Style
from ProstateCADLib.export.pdf.maps import draw_maps
from ProstateCADLib.export.pdf.sheet import LABEL, RIGHT, TOP, Sheet
from ProstateCADLib.export.result_json import NOTICE

TITLE = "Prostate MRI report"


def report_pdf(contents: Contents) -> bytes:
    # A page that has come loose still says whose it is, and what it is worth.
    whose = [patient.patient_id(contents), patient.patient_name(contents)] if contents.source else []
    state = "Confirmed by a reader" if contents.is_confirmed else "Not confirmed by a reader"
    sheet = Sheet(TITLE, "  ·  ".join(filter(None, [state, *dict.fromkeys(whose)])))
    sheet.text(RIGHT, TOP + 1, NOTICE, LABEL, align=1)
    overview.draw_heading(sheet, contents)
    overview.draw_tiles(sheet, contents)
    overview.draw_table(sheet, contents)
    if staging := wording.staging(contents):
        sheet.y += 5
        sheet.paragraph(" ".join(f"{label}: {value}." for label, value in staging))
    draw_maps(sheet, contents)
    if warnings := wording.warnings(contents):
        sheet.heading("Quality warnings")
        sheet.facts([("•", warning) for warning in warnings], indent=10)
    if comment := wording.tidy(contents.review.comment):
        sheet.heading("Reader's comment")
        sheet.paragraph(comment)
    greys = windows.image_windows(contents.images)
    for region in contents.lesions:
        draw_lesion(sheet, contents, region, greys)
    if contents.gland and not contents.lesions:
        draw_middle_slice(sheet, contents, contents.gland, greys)
    sheet.heading("Method", 60)
    sheet.facts(wording.method(contents), Style(7.5), indent=72)
    return sheet.finish()
