# PP-OCRv6's small text recogniser, as RapidOCR exports it (Apache-2.0). It reads the crop of one line.
# Its characters and its blank are in the file's metadata.
schema: 1
name: pp-ocr
source:
  kind: onnx
  model:
    url: https://www.modelscope.cn/models/RapidAI/RapidOCR/resolve/v3.10.0/onnx/PP-OCRv6/rec/PP-OCRv6_rec_small.onnx
    sha256: 6f327246b50388f3c176ae304bd95767ea6dc0c9ae92153ef8cbe210b3c14884
head: ctc
precision: fp16
# checks: {samples: lines} # crops of your own lines or plates
profiles:
  default:
    shapes:
      x: {min: [1, 3, 48, 320], opt: [1, 3, 48, 320], max: [8, 3, 48, 320]}
