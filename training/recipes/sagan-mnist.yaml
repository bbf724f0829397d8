# The self-attention GAN, with and without its attention, on 8,000 handwritten digits (LeCun, Cortes and Burges).
task: generate-images
data: mnist
budget: {steps: 5000}
models:
  attention: {architecture: sagan}
  no-attention: {architecture: sagan, attention: false}
